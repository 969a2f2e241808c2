// The buttons that the agent offers. Each asks its question, if it has one, and posts its request.

import { request } from "./agent.js";
import { $, html, next } from "./dom.js";

const SETTLE_MS = 700;

let announce = () => {};
let isBusy = false;
let settling;

// The listener is given the promise of the reply, and the action.
export function onRequest(listener) {
  announce = listener;
}

export function button(action, properties = {}, text = action.text) {
  return html("button", { type: "button", title: action.detail, onclick: () => take(action), ...properties }, text);
}

async function take(action) {
  if (isBusy) return;
  isBusy = true;
  if (!action.confirm || (await isConfirmed(action))) await announce(request(timed(action.request)), action);
  isBusy = false;
  settle();
}

async function isConfirmed({ confirm, text }) {
  [$("question").textContent, $("yes").textContent, $("confirm").returnValue] = [confirm, text, "no"];
  $("confirm").showModal();
  settle();
  await next($("confirm"), "close");
  return $("confirm").returnValue === "yes";
}

function timed(fields) {
  const chosen = ["samples", "delay_s"].filter((key) => key in fields && $(key).value);
  return { ...fields, ...Object.fromEntries(chosen.map((key) => [key, $(key).valueAsNumber])) };
}

// The second half of a double tap must not press whatever has just come under the finger.
function settle() {
  document.body.classList.add("settling");
  clearTimeout(settling);
  settling = setTimeout(() => document.body.classList.remove("settling"), SETTLE_MS);
}
