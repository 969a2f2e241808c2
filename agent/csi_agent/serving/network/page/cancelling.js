// Whoever presses Cancel stops acting the lesson out, so it must not stay saved if the press is lost.

import * as agent from "./agent.js";
import { $, writeOrHide } from "./dom.js";
import { isRunning } from "./progress.js";

const LOST = "Cancel has not reached the agent, so the lesson may still be running. Keep this page open: it tries again.";
const UNDONE = "Cancel came too late and the lesson was saved, so it has been undone.";
const KEPT = "Cancel came too late, and the lesson was saved as part of a guided run. Redo it if people left.";

let task = null; // the id of the one to cancel
let isAsking = false;

// With a null `id`, the user has gone on to something else.
export function begin(id, failure) {
  task = id;
  writeOrHide($("cancel-note"), id !== null && failure ? LOST : "");
}

// Call it with each report. `changed` is called when the agent has been asked for something.
export async function follow(progress, changed) {
  if (task === null || isAsking) return;
  const wanted = isRunning(progress) ? "cancel" : "undo";
  const action = progress.id === task && progress.actions.find(({ name }) => name === wanted);
  if (progress.id === task && progress.phase === "fitting") return;
  if (!action || action.request.run) return end(action ? KEPT : "");
  isAsking = true;
  const isSent = await agent.request(action.request).then(() => true, () => false);
  if (isSent && wanted === "undo") end(UNDONE);
  await changed();
  isAsking = false;
}

function end(words) {
  task = null;
  writeOrHide($("cancel-note"), words);
}
