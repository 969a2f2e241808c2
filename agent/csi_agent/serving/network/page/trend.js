// The last minutes' counts, placed by this device's clock. Time with no answer is a gap, never a zero.

import { $, write } from "./dom.js";

const SPANS_S = [60, 120, 180, 300, 600];
const HOLD_S = 2; // Reports come once a second, but not on the second.

const counts = new Map(); // by Unix second
const thisSecond = () => Math.floor(Date.now() / 1000);

// `past` has the agent's count for each second up to now.
export function recall(past) {
  const first = thisSecond() - past.length + 1;
  past.forEach((count, index) => {
    const beginsGap = count === null && past[index - 1] != null && !counts.has(first + index);
    if (count !== null || beginsGap) counts.set(first + index, count);
  });
  draw();
}

export function add(count) {
  counts.set(thisSecond(), count);
}

function draw() {
  const now = thisSecond();
  for (const second of counts.keys()) if (second <= now - SPANS_S.at(-1) || second > now) counts.delete(second);
  const known = now - Math.min(now + 1, ...counts.keys()) + 1;
  const span = SPANS_S.find((seconds) => known <= seconds);
  const top = Math.max(3, ...counts.values());
  let [line, area, gaps] = ["", "", ""];
  let [count, age] = [null, 0];
  for (let x = span - known; x < span; x++) {
    const before = count;
    const second = now - (span - 1 - x);
    if (counts.has(second)) [count, age] = [counts.get(second), 0];
    else if (++age > HOLD_S) count = null;
    if (count === null) {
      gaps += `M${x} 0h1V${top}h-1z`;
    } else {
      line += `${before === null ? "M" : "L"}${x} ${top - count}h1`;
      area += `M${x} ${top - count}h1V${top}h-1z`;
    }
  }
  $("history").setAttribute("viewBox", `0 0 ${span} ${top}`);
  for (const [part, path] of Object.entries({ line, area, gaps })) {
    $(`history-${part}`).setAttribute("d", path);
  }
  write($("history-top"), top);
  write($("history-span"), `${span / 60} min ago`);
  $("history-key").hidden = !gaps;
}

setInterval(draw, 500);
