// How a room has been used: one day as a chart, and its week as a map of hours.

import * as agent from "./agent.js";
import { $, fill, html, svg, write, writeOrHide } from "./dom.js";
import { download } from "./download.js";
import { dayOf, later, pad, peakText, people, percent, sentence, span } from "./words.js";

const REFRESH_MS = 20000;
const BAR_MINUTES = 10;
const WELL_COVERED = 0.8;
const HOURS = Array.from({ length: 24 }, (_, hour) => hour);

let room = null;
let today = null;
let chosen = null; // null follows today
let weeksBack = 0;
let dueAt = 0;
let asked = 0;

const named = (day, options) => new Date(day).toLocaleDateString([], { timeZone: "UTC", ...options });
const week = (back) => [-6, -5, -4, -3, -2, -1, 0].map((days) => later(today, days - 7 * back));
const key = (kind, text) => html("span", { className: `key ${kind}` }, text);

const title = html("h2", {}, "Use");
const problem = html("p", { id: "use-problem", className: "note bad", role: "alert", hidden: true });
const figures = html("dl", { id: "day-figures", className: "figures" });
const top = html("span", { className: "tick" });
const chart = svg("svg", { id: "day", preserveAspectRatio: "none", role: "img", "aria-label": "People through the day" });
const weekTitle = html("h2", {});
const map = html("div", { id: "week", className: "week" });
const earlier = html("button", { onclick: () => turn(1) }, "Earlier");
const newer = html("button", { onclick: () => turn(-1) }, "Later");
const content = html(
  "div",
  { className: "part", hidden: true },
  figures,
  html("div", { className: "chart" }, top, html("span", { className: "tick zero" }, "0"), chart),
  html("p", { className: "axis clock" }, ...[0, 6, 12, 18, 24].map((hour) => html("span", {}, `${pad(hour)}:00`))),
  html("p", { className: "keys" }, key("peak", "peak"), key("mean", "average"), key("gap", "no answer")),
  weekTitle,
  map,
  html("p", { className: "keys" }, key("scale", "time in use"), html("span", {}, html("b", {}, "3"), " peak"), key("gap", "no answer"), key("patchy", "part of the hour")),
  html("div", { className: "actions" }, earlier, newer, html("button", { onclick: () => downloadWeek("xlsx") }, "Download spreadsheet"), html("button", { onclick: () => downloadWeek("csv") }, "Download CSV")),
);
$("use").append(title, content, problem);

export function show(name, unixTime) {
  today = dayOf(unixTime);
  if (name !== room) {
    [room, chosen, weeksBack, dueAt] = [name, null, 0, 0];
    content.hidden = problem.hidden = true;
    write(title, "Use");
  }
  if (performance.now() >= dueAt) load();
}

export function expire() {
  dueAt = 0;
}

function turn(weeks) {
  go(weeksBack + weeks, week(weeksBack + weeks).at(-1));
}

async function go(back, day) {
  await load(back, day);
  problem.scrollIntoView({ block: "nearest" });
}

// The week and the day change only once they have been drawn.
async function load(back = weeksBack, day = chosen ?? today) {
  const [turn, days] = [++asked, week(back)];
  dueAt = performance.now() + REFRESH_MS;
  try {
    const [minutes, whole, hours] = await Promise.all([periods("minute", day, day), periods("day", day, day), periods("hour", days[0], days.at(-1))]);
    if (turn !== asked) return;
    [weeksBack, chosen] = [back, day === today ? null : day];
    [content.hidden, problem.hidden] = [false, true];
    drawDay(day, minutes.rows, total(whole.rows));
    drawWeek(days, day, hours.rows);
    [earlier.disabled, newer.disabled] = [7 * (weeksBack + 1) > hours.keptDays, weeksBack === 0];
  } catch (failure) {
    if (turn === asked) writeOrHide(problem, sentence(agent.inWords(failure)));
  }
}

async function periods(by, from, to) {
  const { starts, seconds, rooms, days } = await (await agent.inLocalTime("history", { by, from, to, room })).json();
  const columns = Object.hasOwn(rooms, room) ? rooms[room] : null;
  const rows = (columns ? starts : []).map((start, index) => {
    const answered = seconds[index] * columns.coverage[index];
    return {
      day: start.slice(0, 10),
      minute: 60 * start.slice(11, 13) + Number(start.slice(14, 16)),
      seconds: seconds[index],
      answered,
      used: answered * columns.occupied_share[index],
      personSeconds: answered * columns.mean_count[index],
      peak: columns.peak_count[index],
      atLeast: columns.at_least[index],
    };
  });
  return { rows, keptDays: days };
}

function total(rows) {
  const sum = (name) => rows.reduce((sum, row) => sum + row[name], 0);
  const [seconds, answered, used, personSeconds] = ["seconds", "answered", "used", "personSeconds"].map(sum);
  const [peak, atLeast] = [Math.max(0, ...rows.map((row) => row.peak)), rows.some((row) => row.atLeast)];
  return { seconds, answered, used, mean: personSeconds / answered, peak, atLeast };
}

function drawDay(day, rows, { seconds, answered, used, peak, atLeast }) {
  const name = { [today]: "Today", [later(today, -1)]: "Yesterday" }[day];
  title.replaceChildren(name ?? named(day, { weekday: "long" }), html("span", { className: "aside" }, named(day, { dateStyle: "medium" })));
  const facts = answered ? [["In use", span(used)], ["Peak", peakText(peak, atLeast)], ["Coverage", percent(answered / seconds)]] : [["In use", "No data"]];
  fill(figures, facts, ([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, value)));

  const height = Math.max(3, peak);
  const paths = { gaps: "", peak: "", mean: "" };
  for (let x = 0; x < 24 * 60; x += BAR_MINUTES) {
    const bar = total(rows.filter(({ minute }) => minute >= x && minute < x + BAR_MINUTES));
    const upTo = (level) => (level ? `M${x} ${height}v${-level}h${BAR_MINUTES}V${height}z` : "");
    if (bar.answered < WELL_COVERED * bar.seconds) paths.gaps += upTo(height);
    paths.peak += upTo(bar.peak);
    paths.mean += upTo(bar.mean);
  }
  chart.setAttribute("viewBox", `0 0 ${24 * 60} ${height}`);
  chart.replaceChildren(...Object.entries(paths).map(([kind, d]) => svg("path", { class: kind, d })));
  write(top, height);
}

function drawWeek(days, shownDay, rows) {
  const { answered, used, peak, atLeast } = total(rows);
  const dates = [days[0], days.at(-1)].map((day) => named(day, { day: "numeric", month: "short" })).join(" – ");
  weekTitle.replaceChildren(weeksBack ? dates : "Last 7 days", html("span", { className: "aside" }, answered ? `in use ${span(used)} · peak ${peakText(peak, atLeast)}` : "no data"));
  fill(map, [null, ...days], (day) => (day ? emptyDay(day) : hourLabels()));
  days.forEach((day, index) => {
    const [button, ...cells] = map.children[index + 1].children;
    const ofDay = rows.filter((row) => row.day === day);
    const [all, name] = [total(ofDay), named(day, { weekday: "long" })];
    button.ariaPressed = day === shownDay;
    // On the day that clocks go back, one hour comes twice and shares a cell.
    for (const hour of HOURS) drawHour(cells[hour], `${name}, ${pad(hour)}:00`, total(ofDay.filter(({ minute }) => Math.floor(minute / 60) === hour)));
    write(cells.at(-1), all.answered ? `${(all.used / 3600).toFixed(all.used < 35800 ? 1 : 0)}h` : "–");
  });
}

function hourLabels() {
  const labels = ["", ...HOURS.map((hour) => (hour % 3 ? "" : pad(hour))), "use"];
  return html("div", { className: "day hours", ariaHidden: true }, ...labels.map((text) => html("span", {}, text)));
}

function emptyDay(day) {
  const button = html("button", { onclick: () => go(weeksBack, day) }, `${named(day, { weekday: "short" })}\n${Number(day.slice(8))}`);
  return html("div", { className: "day" }, button, ...HOURS.map(() => html("span", { role: "img" })), html("span", { className: "total" }));
}

function drawHour(cell, when, { seconds, answered, used, peak, atLeast }) {
  const isPartial = answered < WELL_COVERED * seconds;
  let about = seconds ? "no answer" : "no data";
  cell.className = seconds ? "unanswered" : "";
  if (answered) {
    about = used ? `in use ${span(used)}, peak ${people(peakText(peak, atLeast))}` : "empty";
    if (isPartial) about += `, with an answer for only ${span(answered)}`;
    cell.className = `use-${Math.min(Math.ceil((4 * used) / answered), 4)} ${isPartial ? "partial" : ""}`;
  }
  cell.title = cell.ariaLabel = `${when}: ${about}`;
  write(cell, peak ? `${peak}${atLeast ? "+" : ""}` : "");
}

function downloadWeek(kind) {
  const [from, to] = [week(weeksBack)[0], week(weeksBack).at(-1)];
  download(kind, { by: "hour", from, to, room }, problem);
}
