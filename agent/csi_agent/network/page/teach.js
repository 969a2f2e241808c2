// Runs lessons and lists the labels. The agent holds the state, so a phone may sleep meanwhile.

import { request } from "./agent.js";
import { $, html, write } from "./dom.js";
import * as lesson from "./lesson.js";
import * as where from "./where.js";
import { sentence } from "./words.js";

const PHASES = { countdown: "to get ready", gathering: "seconds left", fitting: "working" };
const RELIST_MS = 15000; // Labels can also change from the command line.
const OVERTAKEN_MS = 3000;

let progress = null;
let askedAt = -Infinity;
let lastLesson = null;
let listed = { at: -Infinity, json: null };
let lastState = null;

export function show(report) {
  $("start").disabled = report.away;
  if (report.state === "link_changed" && lastState !== report.state) lesson.offerFreshStart();
  lastState = report.state;
  // A report that was made before our request may arrive after its reply.
  const isOld = performance.now() < askedAt + OVERTAKEN_MS && (report.adaptation?.id ?? 0) < progress?.id;
  if (!isOld) follow(report.adaptation ?? null);
  if (report.away) listed.at = -Infinity;
  else if (performance.now() > listed.at + RELIST_MS) list();
}

function follow(latest) {
  const isNew = latest?.id !== progress?.id || latest?.phase !== progress?.phase;
  progress = latest;
  const active = progress?.phase in PHASES;
  [$("progress").hidden, $("lesson").hidden] = [!active, active];
  if (active) showProgress(progress);
  if (!progress || !isNew) return;
  if (lastLesson) navigator.vibrate?.(active ? 80 : [150, 80, 150]);
  if (active) {
    $("outcome").hidden = true;
  } else {
    const done = progress.phase === "done";
    const tone = progress.phase === "failed" ? "bad" : done && !progress.warnings.length ? "good" : "warn";
    tell(tone, progress.message, ...progress.warnings);
    $("force").hidden = !(lastLesson && progress.message.includes("--force"));
    if (done && lastLesson) lesson.finish();
    if (done) list();
  }
}

function showProgress({ phase, remaining_s, gathered, samples, message }) {
  $("progress").className = phase;
  $("ring").style.strokeDashoffset = phase === "gathering" ? 1 - gathered / samples : 0;
  write($("progress-number"), { countdown: remaining_s, gathering: samples - gathered }[phase] ?? "…");
  write($("progress-phase"), PHASES[phase]);
  write($("instruction"), message);
  $("cancel").hidden = phase === "fitting";
}

function tell(tone, ...lines) {
  $("outcome").className = `note ${tone}`;
  write($("outcome-text"), lines.map(sentence).join("\n"));
  [$("outcome").hidden, $("force").hidden] = [false, true];
}

async function start(fields) {
  try {
    follow(await request(fields));
    askedAt = performance.now();
  } catch (refusal) {
    tell("bad", refusal.message);
  }
  $("teach").scrollIntoView({ block: "nearest" });
}

async function list() {
  listed.at = performance.now();
  const { labels } = await request({ op: "labels" }).catch(() => ({}));
  if (!labels || JSON.stringify(labels) === listed.json) return;
  listed.json = JSON.stringify(labels);
  where.know(labels);
  lesson.suggest(labels);
  $("taught").hidden = !labels.length;
  $("labels").replaceChildren(...labels.map(row));
}

function row({ label, name, samples, taught }) {
  const when = new Date(taught * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const button = html("button", { ariaLabel: `Remove ${name}` }, "Remove");
  // A label takes minutes to gather, so one stray tap must not lose it.
  button.onclick = () => confirm(`Remove ${name}?`) && start({ op: "remove", ...label });
  return html("li", {}, html("span", {}, sentence(name), html("small", {}, `${samples} s · ${when}`)), button);
}

lesson.onStart((fields) => start((lastLesson = fields)));
$("force").onclick = () => start({ ...lastLesson, force: true });
$("cancel").onclick = () => start({ op: "cancel", id: progress.id });
