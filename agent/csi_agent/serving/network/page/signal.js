// Each receiver's health, and the choice of the one whose waterfall is drawn.

import { blinkButton, canBlink } from "./blink.js";
import { $, fill, html, write, writeOrHide } from "./dom.js";
import * as waterfall from "./waterfall.js";
import { sentence, words } from "./words.js";

const TONES = { ok: "good", late: "warn" };

export let chosen = null;
let announce = () => {};
let rows = new Map(); // kept from report to report, so that a tap never lands on a stale one

export function onChoice(listener) {
  announce = listener;
}

export function show(report) {
  const receivers = new Map(Object.entries(report.receivers));
  const names = [...receivers.keys()];
  if (names.length !== rows.size || !names.every((name) => rows.has(name))) {
    if (names.length && !receivers.has(chosen)) choose(names[0]);
    rows = new Map(names.map((name) => [name, row(name)]));
    $("receivers").replaceChildren(...rows.values());
  }
  for (const [name, { state, rate_hz, link }] of receivers) {
    const pill = rows.get(name).querySelector(".pill");
    write(pill, state === "ok" ? `${Math.round(rate_hz)} /s` : sentence(words(state)));
    pill.className = `pill ${TONES[state] ?? "bad"}`;
    write(rows.get(name).querySelector("small"), link ?? "");
  }
  if ((receivers.get(chosen)?.state ?? "no_signal") === "no_signal") waterfall.clear();
  write($("rate"), report.away ? "" : `${Math.round(report.rate_hz)} packets a second`);
  const boards = report.sources.flatMap(({ fleet }) => fleet ?? []).filter(({ group }) => group);
  fill($("boards"), boards.map(({ name, state, why }) => ({ name, state, why })), boardRow);
  const down = report.sources.filter((source) => source.problem);
  writeOrHide($("problems"), down.map((source) => `${source.spec}: ${source.problem}`).join("\n"));
  const lost = Object.entries(report.losses).map(([why, count]) => `${words(why)} ${count.toLocaleString()}`);
  writeOrHide($("losses"), lost.length ? `Lost or unused: ${lost.join(", ")}` : "");
}

function boardRow(board) {
  const about = html("span", {}, `Board ${board.name}`, html("small", {}, sentence(board.why ?? board.state)));
  return html("li", {}, about, canBlink(board) ? blinkButton(board.name) : "");
}

function choose(name) {
  chosen = name;
  announce();
}

function row(name) {
  const radio = html("input", { type: "radio", name: "receiver", checked: name === chosen });
  radio.onchange = () => choose(name);
  const about = html("span", {}, `Receiver ${name}`, html("small", {}));
  return html("li", {}, html("label", {}, radio, about), html("span", { className: "pill" }));
}
