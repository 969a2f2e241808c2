// The form for a label of the user's own choice. The agent says what can be done with that label.

import * as actions from "./actions.js";
import * as agent from "./agent.js";
import { $, fill, write } from "./dom.js";
import { sentence } from "./words.js";

const form = $("lesson");
const field = form.elements;

class Unfinished extends Error {}

let asked = 0;
let offers = Promise.resolve();

export function refresh() {
  const kind = field.kind.value;
  for (const part of form.querySelectorAll("fieldset[name]")) part.hidden = part.name !== kind;
  $("activity").hidden = kind === "count" && field.people.valueAsNumber === 0;
  $("lesson-actions").disabled = true; // They are still those of the last label.
  if ($("custom").open) offers = offer(++asked);
}

async function offer(turn) {
  let [offered, hint] = [[], ""];
  try {
    offered = (await agent.request({ op: "guide", ...label() })).actions;
    hint = offered[0]?.detail ?? "";
  } catch (failure) {
    hint = failure instanceof Unfinished ? failure.message : sentence(agent.inWords(failure));
  }
  if (turn !== asked) return;
  write($("lesson-hint"), hint);
  fill($("lesson-actions"), offered, (action, index) => actions.button(action, { className: index ? "" : "primary" }));
  $("lesson-actions").disabled = false;
}

function label() {
  const activity = $("activity").hidden ? {} : { activity: field.activity.value };
  return { [field.kind.value]: { count, zone, positions }[field.kind.value](), ...activity };
}

function count() {
  if (!field.people.value) throw new Unfinished("Say how many people take part.");
  return field.people.valueAsNumber;
}

function zone() {
  if (!field.name.value.trim()) throw new Unfinished("Name the zone. Teach two zones or more.");
  return field.name.value;
}

function positions() {
  const pairs = [1, 2].map((person) => ["x", "y"].map((axis) => field[axis + person].value.trim()));
  return pairs.filter((pair, index) => !index || pair.some(Boolean)).map((pair) => pair.map(metres));
}

// A number field would drop the comma of "1,5" in an English browser, and give 15.
function metres(text) {
  if (!text) throw new Unfinished("Give both x and y. Measure every spot from the same corner.");
  const [, number] = text.replace(",", ".").replace("−", "-").match(/^([+-]?(?:\d+\.?\d*|\.\d+)) ?m?$/) ?? [];
  if (!number) throw new Unfinished(`"${text}" is not a distance. Give metres, such as 1.5 or 1,5.`);
  return Number(number);
}

for (const [id, change] of [["fewer", -1], ["more", 1]]) {
  $(id).onclick = () => {
    field.people.stepUp(change);
    refresh();
  };
}
form.addEventListener("input", refresh);
form.addEventListener("keydown", async (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
  event.preventDefault();
  await offers;
  $("lesson-actions").querySelector("button")?.click();
});
$("custom").addEventListener("toggle", refresh);
