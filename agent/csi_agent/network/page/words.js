// How answers, times and names are put, on every page.

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name) => name.replaceAll("_", " ");
export const people = (count) => (count === 1 ? "1 person" : `${count} people`);
export const percent = (share) => `${share > 0 && share < 0.005 ? "<1" : Math.round(100 * share)}%`;

// The count, claiming no more than its range allows: "4", "about 4" or "2 or more".
export function headcount({ count, count_range, occupied }) {
  const say = (number, before = "", after = "") => ({ before, number, after });
  if (count == null) return occupied ? say(1, "", "or more") : say("–");
  const [low, high] = count_range ?? [count, count];
  if (count === 0 || low === high) return say(count);
  const least = Math.max(low, 1);
  return high - count > Math.max(2, count - least + 1) ? say(least, "", "or more") : say(count, "about");
}

export function headcountText(report) {
  const { before, number, after } = headcount(report);
  return `${before} ${number} ${after}`.trim();
}

export function moment(unixTime) {
  const date = new Date(1000 * unixTime);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: "short" });
}

export function span(seconds) {
  if (seconds < 59.5) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}
