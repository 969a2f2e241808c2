// The page of a home or a worker: every room, with its count, today's use and what needs attention.

import * as agent from "./agent.js";
import { $, fill, html, pause, write, writeOrHide } from "./dom.js";
import * as session from "./session.js";
import * as setup from "./setup.js";
import * as summary from "./summary.js";
import * as use from "./use.js";
import { basisText, headcount, moment, peakText, percent, sentence, span, words } from "./words.js";

const POLL_MS = 2500;
const GRAVE = ["offline", "twin", "no_signal", "no_worker", "changed", "over_capacity"];
const FILTERS = {
  all: () => true,
  occupied: (room) => room.occupied,
  attention: (room) => room.attention.length,
};
// The highest comes first. Equals stay in the order of their names.
const RANKS = {
  attention: ({ attention }) => Math.max(0, ...attention.map(({ kind }) => (GRAVE.includes(kind) ? 2 : 1))),
  name: () => 0,
  people: ({ count }) => count ?? -1,
  use: ({ today }) => today?.occupied_s ?? -1,
};
const byName = new Intl.Collator([], { numeric: true }).compare;
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
const tone = (kind) => (GRAVE.includes(kind) ? "bad" : "warn");

let overview = { rooms: [], problems: [] };
let isLive = false;
let filter = "all";
let opened = null;
let rows = new Map(); // by name, kept from poll to poll: few of a thousand change at a time

async function refresh() {
  overview = await (await agent.inLocalTime("overview")).json();
  overview.rooms.sort((a, b) => byName(a.room, b.room));
  session.heard();
  summary.know(overview.time);
  show(overview.connected ? "live" : "no broker");
}

async function poll() {
  await refresh();
  await pause(POLL_MS);
}

// Without the worker there is no answer: the last counts must not stay up.
function showAway(state) {
  for (const room of overview.rooms) Object.assign(room, { count: null, count_text: null, occupied: null, attention: [] });
  use.expire();
  show(state);
}

function show(state) {
  isLive = state === "live" || state === "no broker";
  write($("state"), sentence(state));
  $("state").className = `pill ${{ live: "good", offline: "bad", "no broker": "bad" }[state] ?? ""}`;
  writeOrHide($("reason"), state === "offline" ? session.outage(overview.boards ? "agent" : "worker") : overview.problems.map(sentence).join("\n"));
  for (const button of $("filters").children) {
    write(button.firstChild, isLive ? overview.rooms.filter(FILTERS[button.value]).length.toLocaleString() : "–");
  }
  rows = new Map(overview.rooms.map((room) => [room.room, updated(rows.get(room.room) ?? emptyRow(room.room), room)]));
  list();
  showDetails();
  setup.show(overview, isLive);
}

function list() {
  const [sought, rank] = [folded($("search").value), RANKS[$("order").value]];
  const rooms = overview.rooms.filter((room) => FILTERS[filter](room) && folded(room.room).includes(sought));
  const wanted = new Set(rooms.sort((a, b) => rank(b) - rank(a)).map(({ room }) => rows.get(room)));
  const focused = document.activeElement;
  for (const row of [...$("rooms").children]) if (!wanted.has(row)) row.remove();
  let place = $("rooms").firstChild;
  for (const row of wanted) {
    if (row === place) place = place.nextSibling;
    else $("rooms").insertBefore(row, place);
  }
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  const noneYet = overview.boards ? "No rooms yet." : "No room has reported yet. Rooms appear here when their agents reach this worker's broker.";
  const none = overview.rooms.length ? "No room matches." : noneYet;
  writeOrHide($("none"), isLive && !wanted.size ? none : "");
}

function emptyRow(name) {
  const parts = ["count", "today hint", "flags"].map((className) => html("span", { className }));
  return html("li", {}, html("button", { onclick: () => open(name) }, name), ...parts);
}

function updated(row, room) {
  const [, count, today, flags] = row.children;
  count.classList.toggle("occupied", Boolean(room.occupied));
  fill(count, [headcount(room), room.capacity ? ` of ${room.capacity}` : ""], (text, index) => html(index ? "small" : "b", {}, text));
  write(today, usedToday(room.today) + (room.simulated ? " · simulated" : ""));
  const pills = [...new Set(room.attention.map(({ kind }) => kind))].map((kind) => [tone(kind), sentence(words(kind)) + since(room, kind)]);
  fill(flags, pills, ([tone, text]) => html("span", { className: `pill ${tone}` }, text));
  return row;
}

const since = ({ last_heard }, kind) => (kind === "offline" && last_heard ? ` since ${moment(last_heard)}` : "");

function usedToday(today) {
  if (!today?.coverage) return "No data today";
  const used = today.occupied_s ? `Used ${span(today.occupied_s)} · peak ${peakText(today.peak_count, today.at_least)}` : "Not used today";
  return today.coverage < 0.8 ? `${used} · ${percent(today.coverage)} coverage` : used;
}

function open(name) {
  opened = name;
  history.pushState("details", ""); // so that a phone's Back closes the dialog, and not the site
  $("details").showModal();
  showDetails();
}

function showDetails() {
  const room = $("details").open && overview.rooms.find((each) => each.room === opened);
  if (!room) return;
  write($("room"), room.room);
  const facts = [`People now: ${room.occupied === null ? "no answer" : headcount(room)}`, basisText(room), room.capacity && `capacity ${room.capacity}`, room.version && `csi-agent ${room.version}`];
  write($("room-now"), facts.filter(Boolean).join(" · "));
  fill($("room-attention"), room.attention.map(({ kind, text }) => [kind, since(room, kind) ? `Offline${since(room, kind)}. ${text}` : text]), ([kind, text]) => html("li", { className: `note ${tone(kind)}` }, text));
  // A worker's rooms name their pages from other machines.
  const href = room.id ? setup.pageOf(room) : /^https?:\/\//.test(room.page) && room.page;
  Object.assign($("room-page"), { hidden: !href, href: href || "#", target: room.id ? "" : "_blank" });
  use.show(room.room, overview.time);
}

for (const button of $("filters").children) {
  button.onclick = () => {
    filter = button.value;
    for (const each of $("filters").children) each.ariaPressed = each === button;
    list();
  };
}
$("search").oninput = $("order").onchange = list;
$("close").onclick = () => $("details").close();
$("details").onclose = () => history.state === "details" && history.back();
addEventListener("popstate", () => $("details").close());
setup.onChange(refresh);
session.stayConnected(poll, showAway);
