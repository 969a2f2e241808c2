// A view of the agent's guided flow. The agent holds all its state, so a phone may sleep meanwhile.

import * as actions from "./actions.js";
import * as agent from "./agent.js";
import * as cancelling from "./cancelling.js";
import { $, fill, html, write, writeOrHide } from "./dom.js";
import * as lesson from "./lesson.js";
import * as progress from "./progress.js";
import * as where from "./where.js";
import { moment, sentence, span } from "./words.js";

const RETRY_MS = 5000;
const SHORT_TEXTS = { redo: "Redo", add: "Add a visit", remove: "Remove" }; // beside the label's name

let guide = null;
let revision = null; // of the report that last made us ask
let retryAt = 0;
let asked = 0;
let unanswered = 0;
let refusedAt = null; // the guide's revision when the problem that is shown arose

export function show(report) {
  if (report.away) {
    const wasRunning = guide && progress.isRunning(guide.progress);
    if (guide || !revision) without(wasRunning ? "What became of the lesson will be shown here as soon as the agent answers." : "Waiting for the agent.");
    [revision, retryAt] = ["away", 0];
    asked += 1;
    return;
  }
  // Reports only move a phase along: one that was made before a request may arrive after its reply.
  const live = report.adaptation;
  const isSamePhase = live && live.id === guide?.progress.id && live.phase === guide.progress.phase;
  if (isSamePhase) progress.show(live, guide.actions[0]?.text);
  if (guide) cancelling.follow(guide.progress, refresh);
  const isStale = guide ? live && !isSamePhase : performance.now() > retryAt;
  if (!unanswered && (isStale || report.guide_revision !== revision)) {
    revision = report.guide_revision;
    refresh();
  }
}

async function refresh() {
  const turn = ++asked;
  unanswered += 1;
  const reply = await agent.request({ op: "guide" }).catch((failure) => failure);
  unanswered -= 1;
  if (turn !== asked) return;
  if (reply instanceof Error) {
    retryAt = performance.now() + RETRY_MS;
    without(agent.inWords(reply));
  } else {
    draw(reply);
  }
}

function without(why) {
  guide = null;
  progress.show(null);
  $("guide").hidden = $("taught").hidden = true;
  writeOrHide($("teach-away"), why);
}

function draw(latest) {
  guide = latest;
  const isRunning = progress.isRunning(guide.progress);
  $("teach-away").hidden = true;
  $("guide").hidden = isRunning;
  $("taught").hidden = !guide.labels.length;
  where.know(guide.labels);
  progress.show(guide.progress, guide.actions[0]?.text);
  if (guide.revision !== refusedAt) $("teach-problem").hidden = true;

  const first = guide.actions.slice(0, 1);
  const others = guide.actions.slice(1).filter(({ text }) => !guide.progress.actions.some((each) => each.text === text));
  write($("advice"), guide.advice);
  fill($("next"), first, (action) => html("div", { className: "part" }, html("p", { className: "hint" }, action.detail), actions.button(action, { className: "primary" })));
  fill($("others"), others, (action) => actions.button(action));
  fill($("labels"), guide.labels.map((each) => (isRunning ? { ...each, actions: [] } : each)), row);
  $("custom").hidden = guide.actions[0]?.name === "fresh";
  if (!isRunning) lesson.refresh();
}

function row({ name, samples, taught, visits, actions: offered }) {
  const about = `${visits.length} ${visits.length === 1 ? "visit" : "visits"} · ${span(samples)} · ${moment(taught)}`;
  const buttons = offered.map((action) => actions.button(action, { ariaLabel: action.text }, SHORT_TEXTS[action.name]));
  return html("li", {}, html("span", {}, sentence(name), html("small", {}, about)), html("div", { className: "actions" }, ...buttons));
}

actions.onRequest(async (reply, action) => {
  const failure = await reply.then(() => null).catch((failure) => failure);
  const isCancel = action.name === "cancel";
  cancelling.begin(isCancel ? action.request.id : null, failure);
  await refresh();
  refusedAt = guide?.revision;
  writeOrHide($("teach-problem"), failure && !isCancel ? sentence(agent.inWords(failure)) : "");
  $("teach-title").focus({ preventScroll: true });
  // On a phone the live count leaves the screen, and so cannot pass for the number being taught.
  $("teach").scrollIntoView({ block: matchMedia("(min-width: 48rem)").matches ? "nearest" : "start" });
});
$("timing").addEventListener("input", () => ($("teach-problem").hidden = true));
