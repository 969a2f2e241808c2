// The header and the answer, with whatever casts doubt on it.

import { $, fill, html, write, writeOrHide } from "./dom.js";
import { headcount, headcountText, percent, sentence, words } from "./words.js";

const TONES = { ok: "good", warming_up: "", connecting: "", locked: "" };

export function show(report) {
  const { confidence, state } = report;
  if (!report.away) {
    write($("room"), report.room);
    $("simulated").hidden = !report.simulated;
  }
  const warnings = doubts(report);
  const doubted = state === "ok" && warnings.length > 0;
  document.title = `${headcountText(report)} · ${$("room").textContent}`;
  write($("state"), doubted ? "Needs attention" : state === "ok" ? "Counting" : sentence(words(state)));
  $("state").className = `pill ${doubted ? "warn" : (TONES[state] ?? "bad")}`;

  const { before, number, after } = headcount(report);
  writeOrHide($("count-before"), before && `${before} `);
  write($("count-number"), number);
  writeOrHide($("count-after"), after && ` ${after}`);
  $("count").classList.toggle("occupied", Boolean(report.occupied));
  write($("verdict"), verdict(report, number === 1 && !after));
  writeOrHide($("movement"), report.occupied && report.moving != null ? (report.moving ? "Moving" : "Keeping still") : "");
  $("sureness").hidden = confidence == null;
  $("sureness-bar").style.width = percent(confidence ?? 0);
  write($("confidence"), `${percent(confidence)} sure`);

  writeOrHide($("reason"), report.reason);
  $("reason").className = `note ${TONES[state] ?? "bad"}`;
  $("rough").hidden = state !== "ok" || report.adapted;
  fill($("warnings"), warnings, (text) => html("li", { className: "note warn" }, text));
}

function verdict({ state, occupied, zone }, isOne) {
  if (state !== "ok") return "No answer";
  if (!occupied) return "The room is empty";
  return `${isOne ? "person" : "people"} ${zone === null ? "in the room" : `· ${zone}`}`;
}

function doubts({ state, receivers, site_problem }) {
  const silent = Object.keys(receivers).filter((name) => receivers[name].state === "no_signal");
  const lines = state === "ok" && silent.length ? [`No signal from receiver ${silent.join(", ")}. The count is less sure.`] : [];
  return site_problem ? [...lines, sentence(site_problem)] : lines;
}
