// The last minutes' counts, one a second. A second with no answer is a gap, never a zero.

import { $, write } from "./dom.js";

const SPANS_S = [60, 120, 180, 300, 600];

let counts = [];

export function reset(past) {
  counts = past;
}

export function add(count) {
  counts = [...counts, count].slice(-SPANS_S.at(-1));
  const span = SPANS_S.find((seconds) => counts.length <= seconds);
  const top = Math.max(3, ...counts);
  let [line, area, gaps] = ["", "", ""];
  counts.forEach((count, index) => {
    const x = span - counts.length + index;
    if (count === null) {
      gaps += `M${x} 0h1V${top}h-1z`;
    } else {
      line += `${counts[index - 1] == null ? "M" : "L"}${x} ${top - count}h1`;
      area += `M${x} ${top - count}h1V${top}h-1z`;
    }
  });
  $("history").setAttribute("viewBox", `0 0 ${span} ${top}`);
  for (const [part, path] of Object.entries({ line, area, gaps })) {
    $(`history-${part}`).setAttribute("d", path);
  }
  write($("history-top"), top);
  write($("history-span"), `${span / 60} min ago`);
  $("history-key").hidden = !gaps;
}
