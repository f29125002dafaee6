// Builds elements. Strings become text nodes, so that nobody's text is ever read as markup.

const SVG = "http://www.w3.org/2000/svg";

function dressed(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export const el = (tag, attributes, ...children) => dressed(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) => dressed(document.createElementNS(SVG, tag), attributes, children);

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const button = (label, onclick, attributes) => el("button", { type: "button", onclick, ...attributes }, label);

export const field = (label, control) => el("label", { class: "field" }, el("span", null, label), control);

/** `options` are [value, text] pairs. A `chosen` value that is not among them shows as it is, and cannot be chosen again. */
export function choice(label, options, chosen, onchange) {
  const items = options.map(([value, text]) => el("option", { value, selected: value === (chosen ?? "") }, text));
  if (!items.some((item) => item.selected)) items.unshift(el("option", { selected: true, disabled: true }, chosen));
  return field(label, el("select", { "aria-label": label, "data-key": label, onchange: (event) => onchange(event.target.value) }, items));
}

/** A heading that starts with # is that of a column of numbers. */
export function table(label, headings, rows) {
  const kind = (column) => ({ class: headings[column].startsWith("#") ? "number" : null });
  const head = headings.map((text, column) => el("th", { scope: "col", ...kind(column) }, text.replace(/^#/, "")));
  const body = rows.map((row) => el("tr", null, row.map((cell, column) => el("td", kind(column), cell))));
  const whole = el("table", { "aria-label": label }, el("thead", null, el("tr", null, head)), el("tbody", null, body));
  return el("div", { class: "scrolls" }, whole);
}

export const panel = (title, ...children) => el("section", { class: "panel" }, el("h2", null, title), children);

/** Rebuilds part of the page, and gives the focus back to the element with the same `data-key`. */
export function keepingFocus(within, rebuild) {
  const key = within.contains(document.activeElement) && document.activeElement.dataset.key;
  rebuild();
  if (key) [...within.querySelectorAll("[data-key]")].find((other) => other.dataset.key === key)?.focus({ preventScroll: true });
}
