// Sensitivity, hold and "Nobody is here". The fields show what is in force, except while one is edited.

import * as agent from "./agent.js";
import { $, writeOrHide } from "./dom.js";
import { sentence } from "./words.js";

const QUIET_MS = 2500; // An edge repeats its old settings for a second or two.

const form = $("controls");
const field = form.elements;

let quietUntil = 0;

export function show({ occupied, settings }) {
  $("nobody").hidden = !occupied;
  if (!occupied) $("nobody-problem").hidden = true;
  $("settings").hidden = !settings;
  if (!settings) $("controls-problem").hidden = true;
  else if (performance.now() >= quietUntil) draw(settings);
}

function draw({ sensitivity, hold_s }) {
  field.sensitivity.value = sensitivity;
  if (document.activeElement !== field.hold_s) field.hold_s.value = hold_s;
}

async function send(fields, problem) {
  const failure = await agent.request(fields).then(() => "", agent.inWords);
  writeOrHide(problem, sentence(failure));
  return !failure;
}

form.onsubmit = (event) => event.preventDefault();
form.onchange = async ({ target }) => {
  if (!target.reportValidity()) return;
  quietUntil = Infinity;
  const value = target.type === "number" ? target.valueAsNumber : target.value;
  const isTaken = await send({ op: "settings", [target.name]: value }, $("controls-problem"));
  quietUntil = performance.now() + (isTaken ? QUIET_MS : 0);
};
$("nobody").onclick = () => send({ op: "correct", count: 0 }, $("nobody-problem"));
