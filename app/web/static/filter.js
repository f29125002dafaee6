// Narrows a dataset to the photos with chosen metadata values. The address holds them as JSON: {column: [values]}.

import { call } from "./api.js";
import { button, el, fill } from "./dom.js";
import { loader } from "./states.js";
import { number } from "./words.js";

export function metadataFilter(change) {
  const [title, area] = [button(null, toggle, { "aria-expanded": false }), el("div", { class: "facets", hidden: true })];
  const element = el("div", { class: "filter" }, title, area);
  const load = loader(area);
  let [dataset, chosen] = [null, {}];

  function toggle() {
    [title.ariaExpanded, area.hidden] = [area.hidden, !area.hidden];
    if (!area.hidden) list();
  }

  function choose(column, value, on) {
    const values = [...(chosen[column] ?? []).filter((other) => other !== value), ...(on ? [value] : [])];
    const next = Object.entries({ ...chosen, [column]: values }).filter(([, some]) => some.length);
    change(next.length ? JSON.stringify(Object.fromEntries(next)) : null);
  }

  const facet = ([column, values]) => el("fieldset", null, el("legend", null, column), values.map(([value, photos]) => {
    const box = Object.assign(el("input", { type: "checkbox", onchange: () => choose(column, value, box.checked) }), { column, chosenValue: value });
    return el("label", null, box, el("span", null, value ?? el("i", null, "none")), el("small", null, number(photos)));
  }));

  const list = () => load("Listing values…", (signal) => call("metadata", { dataset }, { signal }), (columns) => [
    Object.entries(columns).map(facet),
    !Object.keys(columns).length && el("p", { class: "hint" }, "These photos have no camera, date or column of yours to choose from."),
    button("Clear", () => change(null)),
  ], tick);

  function tick() {
    for (const box of area.querySelectorAll("input")) box.checked = Object.hasOwn(chosen, box.column) && chosen[box.column].includes(box.chosenValue);
  }

  function show(query) {
    const moved = dataset !== query.dataset;
    [dataset, chosen] = [query.dataset, parsed(query.where)];
    const values = Object.values(chosen).flat().map((value) => value ?? "none");
    fill(title, values.length ? `Filter: ${values.join(", ")}` : "Filter");
    element.classList.toggle("active", Boolean(query.where));
    if (moved && !area.hidden) list();
    else tick();
  }

  return { element, show };
}

/** The server says what is wrong with a filter that this cannot read. */
function parsed(where) {
  try {
    return Object.fromEntries(Object.entries(JSON.parse(where)).filter(([, values]) => Array.isArray(values)));
  } catch {
    return {};
  }
}
