// Each room's use over chosen hours and weekdays, the most used first.

import * as agent from "./agent.js";
import { $, fill, html, writeOrHide } from "./dom.js";
import { download } from "./download.js";
import { dayOf, later, pad, peakText, percent, sentence, span } from "./words.js";

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const HOURS = Array.from({ length: 24 }, (_, hour) => hour);

let ofRoom = {}; // On a room's own page, only that one.
let asked = 0;

const hour = (hours, chosen) => html("select", {}, ...hours.map((each) => html("option", { value: each, selected: each === chosen }, `${pad(each)}:00`)));
const [from, to] = [0, 1].map(() => html("input", { type: "date", required: true }));
const [opens, closes] = [hour(HOURS, 0), hour(HOURS.map((each) => each + 1), 24)];
const weekdays = WEEKDAYS.map((value) => html("input", { type: "checkbox", value, checked: true }));
const choices = { "First day": from, "Last day": to, From: opens, Until: closes };
const problem = html("p", { className: "note bad", role: "alert", hidden: true });
const ranking = html("ul", { id: "ranking", className: "rows" });
const form = html(
  "form",
  { onchange: load, onsubmit: (event) => event.preventDefault() },
  html("div", { className: "choices" }, ...Object.entries(choices).map(([text, field]) => html("label", {}, text, field))),
  html("div", { className: "tabs", role: "group", ariaLabel: "Weekdays" }, ...weekdays.map((box) => html("label", {}, box, box.value))),
  html("div", { className: "actions" }, html("button", { type: "button", onclick: () => download("xlsx", question(), problem) }, "Download the summary")),
  problem,
  ranking,
);
const details = html("details", { ontoggle: load }, html("summary", {}, "Summary of use"), form);
$("summary").append(details);

export function know(unixTime, room) {
  ofRoom = room === undefined ? {} : { room };
  if (!to.defaultValue) [from.defaultValue, to.defaultValue] = [later(dayOf(unixTime), -6), dayOf(unixTime)];
}

function question() {
  const days = weekdays.filter((box) => box.checked).map((box) => box.value);
  return { by: "summary", from: from.value, to: to.value, hours: `${opens.value}-${closes.value}`, weekdays: days.join(), ...ofRoom };
}

async function load() {
  if (!details.open) return;
  const turn = ++asked;
  let [rooms, words] = [[], question().weekdays ? "" : "Choose a weekday."];
  try {
    if (!words) ({ rooms } = await (await agent.inLocalTime("history", question())).json());
    if (!rooms.length) words ||= "Nothing is stored for those days.";
  } catch (failure) {
    words = sentence(agent.inWords(failure));
  }
  if (turn !== asked) return;
  writeOrHide(problem, words);
  fill(ranking, rooms, row);
}

function row(use) {
  const facts = {
    "In use": use.occupied_share === null ? "No data" : percent(use.occupied_share),
    Peak: use.peak_count !== null && peakText(use.peak_count, use.at_least),
    [`Of capacity ${use.capacity}`]: use.capacity_share !== null && peakText(percent(use.capacity_share), use.at_least),
    Uses: use.uses !== null && String(use.uses),
    "Mean use": use.uses && span(use.mean_use_s),
    Longest: use.uses && span(use.longest_use_s),
    Coverage: percent(use.coverage),
  };
  const bar = html("span", {});
  bar.style.width = `${100 * use.occupied_share}%`;
  const figures = Object.entries(facts).filter(([, value]) => value).map(([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, value)));
  return html("li", {}, html("b", {}, use.room), html("span", { className: "bar" }, bar), html("dl", { className: "figures" }, ...figures));
}
