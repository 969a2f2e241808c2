// Talks to the agent. The token travels in a header, never a cookie, so no other site can use it.

const SILENCE_MS = 5000;
const REPLY_MS = 15000; // An edge waits 10 s for its worker.

export class NeedsToken extends Error {}
export class Refusal extends Error {}

const token = () => sessionStorage.getItem("token") ?? localStorage.getItem("token");
export const hasToken = () => token() !== null;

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
  if (!response.ok) throw new Refusal((await response.json()).error);
  return response;
}

export async function get(path, query = {}) {
  return (await ask(`${path}?${new URLSearchParams(query)}`)).json();
}

export async function request(fields) {
  return (await ask("request", { method: "POST", body: JSON.stringify(fields) })).json();
}

// Gives [name, data] until the stream ends, falls silent or is aborted. EventSource has no headers.
export async function* events(receiver, controller) {
  const watch = () => setTimeout(() => controller.abort("silence"), SILENCE_MS);
  let alarm = watch();
  try {
    const query = receiver === null ? "" : `?waterfall=${encodeURIComponent(receiver)}`;
    const response = await ask(`stream${query}`, { signal: controller.signal });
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
