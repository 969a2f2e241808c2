// The header and the answer, with whatever casts doubt on it.

import { $, fill, html, write, writeOrHide } from "./dom.js";
import { isRunning } from "./progress.js";
import { basisText, headcount, percent, sentence, words } from "./words.js";

const TONES = { ok: "good", warming_up: "", connecting: "", locked: "" };
const EXPLANATIONS = ["no_signal", "no_worker", "changed", "untaught"];

export function show(report) {
  const { confidence, state } = report;
  if (!report.away) {
    write($("room"), report.room);
    $("simulated").hidden = !report.simulated;
  }
  const count = headcount(report);
  const attention = report.attention ?? [];
  const doubted = state === "ok" && attention.length > 0;
  document.title = `${count} · ${$("room").textContent}`;
  write($("state"), doubted ? "Needs attention" : state === "ok" ? "Counting" : sentence(words(state)));
  $("state").className = `pill ${doubted ? "warn" : (TONES[state] ?? "bad")}`;

  fill($("count"), count.split(/(\d+|–)/), (text, index) => html(index % 2 ? "b" : "span", {}, text));
  $("count").classList.toggle("occupied", Boolean(report.occupied));
  write($("verdict"), verdict(report, /^(about )?1$/.test(count)));
  writeOrHide($("movement"), basisText(report));
  $("sureness").hidden = confidence == null;
  $("sureness-bar").style.width = percent(confidence ?? 0);
  // The confidence is about the count, which "1 or 2" and "about 4" go beyond.
  const isWider = report.count != null && !report.at_least && count !== String(report.count);
  write($("confidence"), `${percent(confidence)} sure${isWider ? ` of exactly ${report.count}` : ""}`);

  // What needs attention names the cause of a missing answer more exactly than the reason does.
  const isExplained = attention.some(({ kind }) => EXPLANATIONS.includes(kind));
  writeOrHide($("reason"), isExplained ? "" : report.reason);
  $("reason").className = `note ${TONES[state] ?? "bad"}`;
  write($("caveat"), state === "ok" ? caveat(report) : "");
  const tone = state === "ok" ? "warn" : "bad";
  fill($("warnings"), attention.map(({ text }) => [text, tone]), ([text]) => html("li", { className: `note ${tone}` }, text));
}

function verdict({ state, occupied, zone }, isOne) {
  if (state !== "ok") return "No answer";
  if (!occupied) return "The room is empty";
  return `${isOne ? "person" : "people"} ${zone === null ? "in the room" : `· ${zone}`}`;
}

function caveat({ adaptation, adapted }) {
  if (adaptation?.kind === "lesson" && isRunning(adaptation)) return "This is what the agent counts now. It need not match the lesson below.";
  return adapted ? "" : "A rough count, until you teach this room.";
}
