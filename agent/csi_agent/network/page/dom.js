// Text reaches the page only through these, and so never as markup.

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

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name) => name.replaceAll("_", " ");
export const people = (count) => (count === 1 ? "1 person" : `${count} people`);
