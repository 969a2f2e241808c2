// What is under way, large enough to read at arm's length, and then how it ended.

import * as actions from "./actions.js";
import { $, fill, html, write } from "./dom.js";
import { moment, sentence } from "./words.js";

const PHASES = { countdown: "to get ready", gathering: "left", fitting: "working" };
const VERDICTS = { good: "good", fair: "warn", poor: "bad" };
const GOOD_SCORE = 0.8;

let wasRunningIn = null;

export const isRunning = ({ phase }) => phase in PHASES;

// `shownElsewhere` is the text of an action that has a button already.
export function show(progress, shownElsewhere) {
  const running = progress !== null && isRunning(progress);
  $("progress").hidden = !running;
  $("outcome").hidden = running || !progress || progress.phase === "idle";
  if (running) showRunning(progress);
  else if (progress) showOutcome(progress);
  showMeter(progress?.meter, running);
  fill($("follow-ups"), progress?.actions.filter(({ text }) => text !== shownElsewhere) ?? [], (action) => actions.button(action));
  if (!progress) return;
  // Whoever waits outside the door has the phone in a pocket.
  if (wasRunningIn && wasRunningIn !== progress.phase && navigator.userActivation?.hasBeenActive) navigator.vibrate?.(running ? 80 : [150, 80, 150]);
  wasRunningIn = running ? progress.phase : null;
}

function showRunning({ phase, title, message, remaining_s, gathered, samples, left_out, score, meter }) {
  const seconds = { countdown: remaining_s, gathering: samples - gathered }[phase];
  $("progress").className = phase;
  $("ring").style.strokeDashoffset = phase === "gathering" ? 1 - gathered / samples : 0;
  write($("progress-title"), title);
  write($("progress-number"), seconds === undefined ? "…" : `${seconds} s`);
  write($("progress-phase"), PHASES[phase]);
  write($("instruction"), message);
  const asides = [
    left_out && `${left_out} s held movement, and are gathered again.`,
    score?.seconds && `Right in ${score.right} of ${score.seconds} s so far.`,
    meter?.advice !== message && meter?.advice,
  ];
  write($("progress-aside"), asides.filter(Boolean).join(" "));
}

function showOutcome(progress) {
  const { title, time, message, warnings } = progress;
  $("outcome").className = `note ${tone(progress)}`;
  write($("outcome-when"), `${title} · ${moment(time)}`);
  fill($("outcome-text"), [message, ...warnings], (text) => html("p", {}, sentence(text)));
}

function tone({ phase, warnings, meter, score }) {
  if (phase !== "done") return phase === "failed" ? "bad" : "";
  if (warnings.length || score?.right < GOOD_SCORE * score?.seconds) return "warn";
  return VERDICTS[meter?.verdict] ?? "good";
}

function showMeter(meter, running) {
  const receivers = Object.entries(meter?.receivers ?? {});
  const bar = () => html("span", { className: "bar" }, html("span", {}));
  fill($("meter"), receivers.map(([name]) => name), () => html("li", {}, html("span", {}), html("span", {}), bar()));
  receivers.forEach(([name, { now_db, db, level, verdict }], index) => {
    const [text, pill, bar] = $("meter").children[index].children;
    text.replaceChildren(`Receiver ${name}`, html("small", {}, `${Math.round(running ? now_db : db)} dB above the noise`));
    write(pill, sentence(verdict));
    pill.className = `pill ${VERDICTS[verdict] ?? ""}`;
    bar.hidden = !running;
    bar.firstChild.style.width = `${100 * level}%`;
  });
}
