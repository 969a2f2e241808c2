// Saves history as a file. A plain link would not carry the token.

import * as agent from "./agent.js";
import { html, writeOrHide } from "./dom.js";
import { sentence } from "./words.js";

const KEPT_MS = 20000;

// `kind` is csv or xlsx, and `problem` is the element that tells of a failure.
export async function download(kind, question, problem) {
  try {
    const href = URL.createObjectURL(await (await agent.inLocalTime(`history.${kind}`, question)).blob());
    html("a", { href, download: `${question.room ?? "Rooms"} ${question.from} to ${question.to}.${kind}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
    problem.hidden = true;
  } catch (failure) {
    writeOrHide(problem, sentence(agent.inWords(failure)));
    problem.scrollIntoView({ block: "nearest" });
  }
}
