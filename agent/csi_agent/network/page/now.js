// The header and the answer.

import { $, html, sentence, words, write, writeOrHide } from "./dom.js";

const TONES = { ok: "good", warming_up: "", connecting: "", locked: "" };

export function show(report) {
  const { count, confidence, state } = report;
  if (!report.away) {
    write($("room"), report.room);
    $("simulated").hidden = !report.simulated;
  }
  document.title = `${count ?? "–"} · ${$("room").textContent}`;
  write($("state"), state === "ok" ? "Counting" : sentence(words(state)));
  $("state").className = `pill ${TONES[state] ?? "bad"}`;
  write($("count"), count ?? (report.occupied ? "1+" : "–"));
  $("count").classList.toggle("occupied", Boolean(report.occupied));
  write($("verdict"), verdict(report));
  $("sureness").hidden = confidence == null;
  $("sureness-bar").style.width = `${100 * (confidence ?? 0)}%`;
  write($("confidence"), `${Math.round(100 * confidence)}% sure`);
  const hint = report.reason ?? (report.adapted ? "" : "A rough count, until you teach this room.");
  $("reason").replaceChildren(...hint.split("`").map((text, n) => (n % 2 ? html("code", {}, text) : text)));
  writeOrHide($("site-problem"), report.site_problem);
}

function verdict({ state, count, occupied, zone }) {
  if (state !== "ok") return "No answer";
  if (!occupied) return "The room is empty";
  return `${count > 1 ? "people" : "person"} ${zone === null ? "in the room" : `· ${zone}`}`;
}
