// Text reaches the page only through these, and so never as markup.

const filled = new WeakMap();

export const $ = (id) => document.getElementById(id);

export function write(element, text) {
  // A screen reader would repeat a status that is set again.
  if (element.textContent !== String(text)) element.textContent = text;
}

export function writeOrHide(element, text) {
  write(element, text ?? "");
  element.hidden = !text;
}

export function html(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Rebuilds a list only when its items change, so that no tap or focus lands on a stale element.
export function fill(element, items, build) {
  const json = JSON.stringify(items);
  if (filled.get(element) === json) return;
  filled.set(element, json);
  element.replaceChildren(...items.map(build));
}

export const next = (target, event) => new Promise((go) => target.addEventListener(event, go, { once: true }));
export const pause = (ms) => new Promise((go) => setTimeout(go, ms));
