// The form that says what to teach next, and what the volunteers will have to do.

import { $, write } from "./dom.js";
import { people } from "./words.js";

const form = $("lesson");
const field = form.elements;
const number = (name) => field[name].valueAsNumber;

let taughtCounts = [];

// The guide's next step: the empty room, then one person, then two.
export function suggest(labels) {
  const plain = labels.filter(({ label }) => label.zone === null && !label.positions.length);
  taughtCounts = plain.map(({ label }) => label.count);
  let count = 0;
  while (taughtCounts.includes(count)) count += 1;
  field.people.value = count;
  refresh();
}

export function offerFreshStart() {
  $("options").open = true;
}

export function onStart(listener) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const options = { samples: number("samples"), delay_s: number("delay"), fresh: field.fresh.checked };
    listener({ op: "adapt", ...label(), ...options });
  });
}

export function finish() {
  field.fresh.checked = false; // The next label must not wipe this one.
  field.name.value = "";
}

function label() {
  if (field.kind.value === "count") return { count: number("people") };
  if (field.kind.value === "zone") return { zone: field.name.value };
  const pairs = [1, 2].map((person) => [number(`x${person}`), number(`y${person}`)]);
  return { positions: pairs.filter((pair) => pair.every(Number.isFinite)) };
}

function refresh() {
  const kind = field.kind.value;
  const count = number("people") || 0;
  for (const part of form.querySelectorAll("fieldset")) part.hidden = part.disabled = part.name !== kind;
  field.x2.required = field.y2.required = Boolean(field.x2.value || field.y2.value);
  const verb = taughtCounts.includes(count) ? "Redo" : "Teach";
  const [action, advice] = {
    count: count
      ? [`${verb} ${people(count)}`, "They walk about the whole room without stopping. Go on for as many people as you have."]
      : [`${verb} the empty room`, "Everyone leaves and shuts the door, and you wait outside. Teach this first."],
    zone: ["Teach this zone", "One person moves about in the zone without leaving it. Teach two zones or more."],
    positions: ["Teach this position", "They stand on the spot, shifting a little. Measure every spot from the same corner."],
  }[kind];
  write($("start"), action);
  write($("advice"), advice);
}

for (const [id, change] of [["fewer", -1], ["more", 1]]) {
  $(id).onclick = () => {
    field.people.stepUp(change);
    refresh();
  };
}
form.addEventListener("input", refresh);
form.addEventListener("invalid", ({ target }) => target.closest("details")?.toggleAttribute("open", true), true);
refresh();
