// Taught zones as tiles, and taught positions on a plan, with whoever is there now.

import { $, fill, html, svg } from "./dom.js";

const [SIZE, MARGIN] = [210, 24];

let zones = [];
let spots = [];

export function know(labels) {
  zones = [...new Set(labels.map(({ label }) => label.zone).filter((zone) => zone !== null))];
  spots = labels.flatMap(({ label }) => label.positions);
}

export function show({ zone, positions }) {
  $("where").hidden = !zones.length && !spots.length;
  $("zones").hidden = !zones.length;
  fill($("zones"), zones.map((name) => [name, name === zone]), ([name, ariaCurrent]) => html("li", { ariaCurrent }, name));
  $("plan").toggleAttribute("hidden", !spots.length);
  if (spots.length) draw(positions ?? []);
}

function draw(positions) {
  const [xs, ys] = [0, 1].map((axis) => [0, ...spots.map((spot) => spot[axis])]);
  const reach = Math.max(...[xs, ys].map((all) => Math.max(...all) - Math.min(...all)), 1);
  const unit = 10 ** Math.floor(Math.log10(reach / 2));
  const step = unit * [1, 2, 5].find((times) => reach / (unit * times) <= 8);
  const [columns, rows] = [xs, ys].map((all) => gridLines(all, step));
  const scale = SIZE / (step * (Math.max(columns.length, rows.length) - 1));
  const x = (value) => (value - columns[0]) * scale;
  const y = (value) => (rows.at(-1) - value) * scale;
  const [width, height] = [x(columns.at(-1)), y(rows[0])];
  const dot = (kind, r) => ([a, b]) => svg("circle", { class: kind, cx: x(a), cy: y(b), r });
  $("plan").setAttribute("viewBox", `${-MARGIN} ${-MARGIN / 2} ${width + 2 * MARGIN} ${height + 1.5 * MARGIN}`);
  $("plan").replaceChildren(
    svg("rect", { width, height }),
    ...columns.flatMap((value) => [
      svg("line", { x1: x(value), x2: x(value), y2: height }),
      svg("text", { x: x(value), y: height + 13 }, value === columns.at(-1) ? `${value} m` : value),
    ]),
    ...rows.flatMap((value) => [
      svg("line", { y1: y(value), y2: y(value), x2: width }),
      svg("text", { x: -12, y: y(value) }, value),
    ]),
    ...spots.map(dot("spot", 4)),
    ...positions.map(dot("person", 8)),
  );
}

function gridLines(values, step) {
  const first = Math.floor(Math.min(...values) / step);
  const last = Math.floor(Math.max(...values) / step) + 1;
  return Array.from({ length: last - first + 1 }, (_, n) => Number(((first + n) * step).toFixed(1)));
}
