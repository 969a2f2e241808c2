// Talks to the agent. The token travels in a header, never a cookie, so no other site can use it.

const SILENCE_MS = 5000;

export class NeedsToken extends Error {}

export const hasToken = () => sessionStorage.getItem("token") !== null;
export const useToken = (token) => sessionStorage.setItem("token", token.replace(/[^!-~]/g, ""));

async function ask(path, options = {}) {
  const headers = { "Content-Type": "application/json" };
  if (hasToken()) headers.Authorization = `Bearer ${sessionStorage.getItem("token")}`;
  const response = await fetch(path, { ...options, headers });
  if (response.status === 401) throw new NeedsToken("The token is no longer right.");
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export async function request(fields) {
  return (await ask("request", { method: "POST", body: JSON.stringify(fields) })).json();
}

export async function pastCounts() {
  return (await (await ask("history", { signal: AbortSignal.timeout(SILENCE_MS) })).json()).counts;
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
        const [, name = "report", data] = block.match(/^(?:event: (\w+)\n)?data: (.*)$/);
        yield [name, JSON.parse(data)];
      }
    }
  } finally {
    clearTimeout(alarm);
  }
}
