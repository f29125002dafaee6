// Says what a search looked for and did not find, lets the user correct that, and says what to try when nothing suits.

import { asked, link } from "./address.js";
import { call } from "./api.js";
import { button, el } from "./dom.js";
import { icon } from "./icons.js";
import { notify } from "./notices.js";
import { empty } from "./states.js";
import { counted } from "./words.js";

const OBJECTS_NAMED = 5;
let correcting = null;

export const searchLink = (q, kind = "chip") => el("a", { class: kind, href: link({ ...asked(), open: null, shown: null, q }) }, q);

export const chips = (label, items) => items.length > 0 && el("p", { class: "chips" }, el("span", null, label), items);

export const removeButton = (label, remove) => button(icon("wrong"), remove, { class: "quiet remove", title: label, "aria-label": label });

/** Unless the list of results is `complete`, an object may yet be further down. `corrected` is called after each change. */
export function sought(found, complete, corrected) {
  const named = (objects, kind) => [
    ...objects.slice(0, OBJECTS_NAMED).map((name) => searchLink(name, kind)),
    ...(objects.length > OBJECTS_NAMED ? [el("span", null, `and ${objects.length - OBJECTS_NAMED} more`)] : []),
  ];
  return el("div", { class: "sought" },
    chips("Found", named(found.found)),
    chips(complete ? "Not found" : "Not among these", named(found.not_found, "chip absent")),
    found.unused !== "" && el("p", { class: "unused" }, `These words were not used: ${found.unused}.`),
    correction(found, corrected));
}

function correction({ task, objects, corrected: own }, corrected) {
  const send = (values, options) => call("tasks", values, options).then(corrected, (error) => notify(error.message, true));
  const change = (json) => send({}, { method: "PATCH", json: { task, ...json } });
  const input = el("input", { required: true, maxlength: 500, "aria-label": "Another object", placeholder: "another object", "data-key": "object" });
  const onsubmit = (event) => { event.preventDefault(); change({ add: [input.value] }); };
  const ontoggle = ({ target }) => { correcting = target.open ? task : null; };
  return el("details", { class: "correction", open: correcting === task, ontoggle },
    el("summary", { "data-key": "correction" }, own ? "Correct your objects" : objects.length ? "Correct the objects" : "Name the objects"),
    chips("Looked for", objects.map((name) =>
      el("span", { class: "chip" }, name, removeButton(`Do not look for ${name}`, () => change({ remove: [name] }))))),
    el("form", { onsubmit }, input, el("button", { "data-key": "add" }, "Add"),
      own && button("Undo the last change", () => send({ task }, { method: "DELETE" }), { "data-key": "undo" })),
    el("p", { class: "hint" }, `The store keeps your correction, for every search in the words “${task}”.`));
}

export function nothingSuits({ task, searched, outcome }) {
  if (outcome === "not understood") {
    return empty(`“${task}” was not understood`, "Try other English words, name the objects that it calls for, or box one in a photo and teach it.");
  }
  return empty(`Nothing in ${searched === 1 ? "this photo" : counted(searched, "photo")} suits “${task}”`,
    !asked().near_misses && [el("a", { href: link({ ...asked(), near_misses: true }) }, "Show near misses"), ". "],
    "If you see something that would do, box it in its photo and teach it.");
}
