// A home's boards and rooms: assign, replace, add, rename and remove, while it runs.

import * as agent from "./agent.js";
import { blinkButton, canBlink } from "./blink.js";
import { $, fill, html, write, writeOrHide } from "./dom.js";
import { sentence } from "./words.js";

const NEW_ROOM = "";

let home = { rooms: [], boards: [] };
let refresh = async () => {};
let wasSetUp;

export function onChange(listener) {
  refresh = listener;
}

export const pageOf = ({ id }) => `?${new URLSearchParams({ room: id })}`;

// A worker's overview has no boards, and nothing to set up.
export function show(overview, isLive) {
  $("setup").hidden = !overview.boards || !isLive;
  if ($("setup").hidden) return;
  home = overview;
  const isSetUp = home.rooms.length > 0 && home.boards.length > 0 && home.boards.every(({ room }) => room);
  // It opens when there is something to do, and is never closed under the user's hands.
  if (!isSetUp && wasSetUp !== false) $("setup-details").open = true;
  wasSetUp = isSetUp;
  writeOrHide($("setup-next"), nextStep());
  fill($("boards"), home.boards.map((board) => ({ name: board.name, address: board.address, room: board.room, blinks: canBlink(board) })), boardRow);
  home.boards.forEach((board, index) => write($("boards").children[index].querySelector(".rate"), activity(board)));
  $("find-board").hidden = !findsBoards();
  fill($("room-list"), home.rooms.map(({ id, room, capacity }) => ({ id, room, capacity })), roomRow);
}

const findsBoards = () => home.sources.some((spec) => /^\s*boards\b/i.test(spec));
const activity = ({ rate_hz, state, why }) => ({ unpaired: "new", idle: "paired" })[state] ?? why ?? (rate_hz ? `${Math.round(rate_hz)} packets/s` : "silent");

function nextStep() {
  if (!home.boards.length) {
    if (findsBoards()) return "No board has been found yet. Power one up, and join it to this network. If it does not show, find it by its address.";
    const sources = home.sources.join(" and ") || "nothing: add a source such as boards or udp:0.0.0.0:5005 to its config";
    return `No board has been heard yet. Power one up, and have it send to this computer. The agent listens to ${sources}.`;
  }
  if (home.boards.some(({ room }) => !room)) return "Put each of your boards into its room. Nothing is taken from a board until you do.";
  return "Next, open a room and measure the placement. It tells empty from occupied already; teach it if you want counts.";
}

function row(name, facts, ...actions) {
  return html("li", {}, html("span", {}, name, html("small", {}, ...facts)), html("div", { className: "actions" }, ...actions));
}

const button = (text, of, onclick) => html("button", { ariaLabel: `${text} ${of}`, onclick }, text);

function boardRow({ name, address, room, blinks }) {
  const facts = [[room ?? "In no room", address].filter(Boolean).join(" · "), " · ", html("span", { className: "rate" })];
  const blink = blinks ? [blinkButton(name)] : [];
  if (!room) return row(name, facts, ...blink, Object.assign(button("Assign", name, () => assign(name)), { className: "good" }));
  return row(name, facts, ...blink, button("Move", name, () => assign(name)), button("Replace", name, () => replace(name)), button("Remove", name, () => removeBoard(name, room)));
}

function roomRow(room) {
  const link = html("a", { href: pageOf(room) }, room.room);
  const actions = [button("Rename", room.room, () => rename(room)), button("Capacity", room.room, () => setCapacity(room)), button("Remove", room.room, () => removeRoom(room))];
  return row(link, [room.capacity ? `For ${room.capacity} people` : ""], ...actions);
}

const labelled = (text, control) => html("label", {}, text, control);
const nameField = (value = "") => html("input", { value, required: true, maxLength: 64, autocomplete: "off" });
const choice = (options) => html("select", {}, ...options.map(([value, text]) => html("option", { value }, text)));

function assign(board) {
  const [rooms, name] = [choice([...home.rooms.map(({ id, room }) => [id, room]), [NEW_ROOM, "A new room"]]), nameField()];
  const naming = labelled("The new room's name", name);
  rooms.onchange = () => (naming.hidden = name.disabled = rooms.value !== NEW_ROOM);
  rooms.onchange();
  ask(`Which room is ${board} in?`, [labelled("Room", rooms), naming], "Assign", async () => {
    const isNew = rooms.value === NEW_ROOM;
    if (isNew && !home.rooms.some(({ room }) => room === name.value)) await agent.request({ op: "add_room", name: name.value });
    await agent.request({ op: "assign_board", board, room: isNew ? name.value : rooms.value });
  });
}

function replace(old) {
  const spares = home.boards.filter(({ room }) => !room).map(({ name }) => [name, name]);
  if (!spares.length) return ask(`Power the new board up first, where ${old} stood. It then shows in this list.`, [], "OK", async () => {});
  const spare = choice(spares);
  const question = `Put the new board where ${old} stood. It takes over the lessons; the room will say so if it does not hear alike.`;
  return ask(question, [labelled("New board", spare)], "Replace", () => agent.request({ op: "replace_board", old, new: spare.value }));
}

function removeBoard(board, room) {
  ask(`Take ${board} out of ${room}? The other boards keep their lessons.`, [], "Remove", () => agent.request({ op: "remove_board", board }));
}

function rename({ id, room }) {
  const name = nameField(room);
  ask(`${room} keeps its lessons, its history and its entities.`, [labelled("Name", name)], "Rename", () => agent.request({ op: "rename_room", room: id, name: name.value }));
}

function setCapacity({ id, room, capacity }) {
  const people = html("input", { type: "number", min: 1, max: 10000, value: capacity ?? "", placeholder: "no limit" });
  ask(`How many people is ${room} for?`, [labelled("People", people)], "Save", () => agent.request({ op: "set_capacity", room: id, capacity: people.valueAsNumber || null }));
}

function removeRoom({ id, room }) {
  ask(`Remove ${room}, and delete what it was taught and its history for good?`, [], "Remove", () => agent.request({ op: "remove_room", room: id }));
}

// The dialog stays open on a refusal, so that nothing has to be typed again.
function ask(question, fields, verb, send) {
  write($("change-question"), question);
  $("change-fields").replaceChildren(...fields);
  Object.assign($("change-go"), { textContent: verb, className: verb === "Remove" ? "danger" : "good" });
  $("change-problem").hidden = true;
  $("change").firstElementChild.onsubmit = async (event) => {
    event.preventDefault();
    $("change-go").disabled = true;
    const failure = await send().then(() => "", agent.inWords);
    await refresh().catch(() => {}); // The next poll tells of an outage.
    $("change-go").disabled = false;
    if (failure) writeOrHide($("change-problem"), sentence(failure));
    else $("change").close();
  };
  $("change").showModal();
}

$("change-cancel").onclick = () => $("change").close();
$("find-board").onclick = () => {
  const address = nameField();
  ask("Your router lists each board's address. One that answers there shows shortly.", [labelled("Address", address)], "Find", () => agent.request({ op: "find_board", address: address.value }));
};
$("add-room").onclick = () => {
  const name = nameField();
  ask("Add a room", [labelled("Name", name)], "Add", () => agent.request({ op: "add_room", name: name.value }));
};
