// How answers, times and names are put, on every page.

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name) => name.replaceAll("_", " ");
export const people = (count) => (String(count) === "1" ? "1 person" : `${count} people`);
export const percent = (share) => `${share > 0 && share < 0.005 ? "<1" : Math.round(100 * share)}%`;

export const headcount = ({ count_text, count, occupied }) => count_text ?? String(count ?? (occupied ? "1 or more" : "–"));
export const peakText = (peak, atLeast) => `${peak}${atLeast ? " or more" : ""}`;

const BASES = { moving: "Moving", breathing: "Keeping still, and breathing", held: "Held: no sign of life just now" };
export const basisText = ({ occupied, basis, moving }) => (occupied ? (BASES[basis] ?? { true: "Moving", false: "Keeping still" }[moving]) : "");

// Days are texts such as 2027-01-31.
export const pad = (number) => String(number).padStart(2, "0");
export const later = (day, days) => new Date(Date.parse(day) + days * 86400e3).toISOString().slice(0, 10);

export function dayOf(unixTime) {
  const date = new Date(1000 * unixTime);
  return `${date.getFullYear()}-${pad(date.getMonth() + 1)}-${pad(date.getDate())}`;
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
