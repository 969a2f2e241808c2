// Talks to the agent. The token travels in a header, never a cookie, so no other site can use it.

const SILENCE_MS = 5000;
const REPLY_MS = 15000; // An edge waits 10 s for its worker.

// The id or name of this page's room, where the agent has a folder of them.
export const room = new URLSearchParams(location.search).get("room");

export class NeedsToken extends Error {}
export class Refusal extends Error {}
export class NoSuchRoom extends Refusal {}

// A refusal names the keys of a request, which people know by their fields' labels.
const FIELDS = { samples: "Seconds to gather", delay_s: "Seconds to get ready", count: "the number of people", hold_s: "the hold" };

export function inWords(failure) {
  if (!(failure instanceof Refusal)) return "The agent cannot be reached.";
  return failure.message.replace(/`(\w+)`/g, (_, key) => FIELDS[key] ?? key.replaceAll("_", " "));
}

const token = () => sessionStorage.getItem("token") ?? localStorage.getItem("token");
export const hasToken = () => token() !== null;
export const staysSignedIn = () => localStorage.getItem("token") !== null;

export function forgetToken() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem("token");
}

export function useToken(text, inEveryTab) {
  forgetToken();
  (inEveryTab ? localStorage : sessionStorage).setItem("token", text.replace(/[^!-~]/g, ""));
}

async function ask(path, options = {}) {
  const headers = { "Content-Type": "application/json" };
  if (hasToken()) headers.Authorization = `Bearer ${token()}`;
  const response = await fetch(path, { signal: AbortSignal.timeout(REPLY_MS), ...options, headers });
  if (response.status === 401) throw new NeedsToken("The token is no longer right.");
  if (!response.ok) throw new (response.status === 404 ? NoSuchRoom : Refusal)((await response.json()).error);
  return response;
}

const withQuery = (path, query) => `${path}?${new URLSearchParams(query)}`;
const ofRoom = (path, query = {}) => withQuery(path, room === null ? query : { ...query, room }).replace(/\?$/, "");

// Days are the reader's, since agents are often left on UTC. One may not know the reader's zone.
export async function inLocalTime(path, query = {}) {
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return ask(withQuery(path, { ...query, timezone })).catch((failure) => {
    if (failure instanceof Refusal) return ask(withQuery(path, query));
    throw failure;
  });
}

export async function recentCounts() {
  return (await (await ask(ofRoom("recent"))).json()).counts;
}

export async function request(fields) {
  return (await ask(ofRoom("request"), { method: "POST", body: JSON.stringify(fields) })).json();
}

// Gives [name, data] until the stream ends, falls silent or is aborted. EventSource has no headers.
export async function* events(receiver, controller) {
  const watch = () => setTimeout(() => controller.abort("silence"), SILENCE_MS);
  let alarm = watch();
  try {
    const path = ofRoom("stream", receiver === null ? {} : { waterfall: receiver });
    const response = await ask(path, { signal: controller.signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let piece; !(piece = await reader.read()).done; ) {
      clearTimeout(alarm);
      alarm = watch();
      const blocks = (rest + piece.value).split("\n\n");
      rest = blocks.pop();
      for (const block of blocks) {
        const [, name = "report", data] = block.match(/^(?:event: (\w+)\n)?data: (.*)$/s);
        yield [name, JSON.parse(data)];
      }
    }
  } finally {
    clearTimeout(alarm);
  }
}
