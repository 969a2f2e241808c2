// CSI amplitude: time runs to the right, and tones upwards. Still air draws straight bands.

import { $ } from "./dom.js";

const COLUMNS = 300; // 15 s
const [LOW, HIGH] = [-110, 55]; // tenths of a dB about a packet's mean
const COLOURS = [[13, 22, 48], [31, 72, 120], [20, 140, 140], [120, 208, 150], [250, 240, 170]];

const canvas = $("waterfall");
const context = canvas.getContext("2d");
canvas.width = COLUMNS;

export function clear() {
  context.clearRect(0, 0, canvas.width, canvas.height);
}

export function add(columns) {
  const tones = columns[0].length;
  if (canvas.height !== tones) canvas.height = tones;
  const image = context.createImageData(columns.length, tones);
  columns.forEach((column, x) => {
    column.forEach((level, tone) => {
      image.data.set(colour(level), 4 * ((tones - 1 - tone) * columns.length + x));
    });
  });
  context.globalCompositeOperation = "copy";
  context.drawImage(canvas, -columns.length, 0);
  context.putImageData(image, COLUMNS - columns.length, 0);
}

function colour(level) {
  const at = Math.min(Math.max((level - LOW) / (HIGH - LOW), 0), 0.999) * (COLOURS.length - 1);
  const [from, to] = COLOURS.slice(Math.floor(at));
  return [...from.map((value, channel) => value + (to[channel] - value) * (at % 1)), 255];
}
