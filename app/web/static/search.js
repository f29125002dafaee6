// The search view: one bar, above a dataset's results or a photo that was brought along.

import { asked, go } from "./address.js";
import { broughtArea } from "./brought.js";
import { button, choice, el, fill } from "./dom.js";
import { gridArea } from "./grid.js";
import { icon } from "./icons.js";
import { microphoneButton } from "./microphone.js";
import { number } from "./words.js";

const SHOWN = [["", "answers"], ["near", "near misses too"], ...[0.5, 0.7, 0.9].map((least) => [`${least}`, `score ${least} or more`])];

export function searchView(choices) {
  const listening = new AbortController();
  const { signal } = listening;
  const input = el("input", {
    type: "search", maxlength: 500, autocomplete: "off", "aria-label": "Task",
    placeholder: "What do you need to do? Such as: open a parcel",
  });
  const ask = (text) => go({ q: text.trim() });
  const onsubmit = (event) => { event.preventDefault(); ask(input.value); };
  const files = el("input", { type: "file", accept: "image/*,.heic,.heif", hidden: true, onchange: () => take(files.files[0]) });
  const typed = (changes) => go({ ...changes, q: input.value.trim() });
  const [filters, body] = [filtersOf(choices, typed), el("div")];
  const [grid, brought] = [gridArea(choices, afterTeaching), broughtArea(choices, afterTeaching, () => typed({}))];

  const element = el("div", { class: "search" },
    el("h1", { class: "unseen" }, "Search"),
    el("div", { class: "toolbar" },
      el("form", { class: "bar", role: "search", onsubmit },
        icon("search"), input, microphoneButton(ask, signal),
        button(icon("photo"), () => files.click(), labelled("Ask about a photo")), files,
        button(icon("camera"), () => brought.toggleCamera(), labelled("Ask about the webcam")),
        el("button", { class: "primary" }, "Search")),
      filters),
    body);

  function show(now) {
    const query = { q: now.q, dataset: now.dataset ?? choices.datasets[0]?.name, model: now.model, min_score: now.min_score, near_misses: now.near_misses };
    const first = !body.firstChild;
    input.value = now.q ?? "";
    const [datasets, models, least] = filters.querySelectorAll("select");
    least.value = now.near_misses ? "near" : now.min_score ?? "";
    [datasets.value, models.value, datasets.disabled] = [query.dataset ?? "", query.model ?? "", brought.active() || !query.dataset];
    const area = brought.active() ? brought : grid;
    if (body.firstChild !== area.element) fill(body, area.element);
    area.show(query);
    if (first && !now.q) input.focus();
  }

  /** A model that cannot be taught gives way to the one that was. */
  function afterTeaching(taught) {
    go({ model: taught.model === asked().model ? taught.model : null });
  }

  function take(file) {
    if (file) brought.take(file);
    files.value = "";
  }

  const dragged = (over) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    element.classList.toggle("dropping", over);
    if (event.type === "drop") take(event.dataTransfer.files[0]);
  };
  addEventListener("dragover", dragged(true), { signal });
  addEventListener("dragleave", dragged(false), { signal });
  addEventListener("drop", dragged(false), { signal });
  addEventListener("paste", (event) => take(event.clipboardData.files[0]), { signal });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.closest("input, textarea, dialog")) return;
    event.preventDefault();
    input.select();
    input.focus();
  }, { signal });

  return { element, show, leave: () => { listening.abort(); brought.leave(); } };
}

function filtersOf(choices, change) {
  const datasets = choices.datasets.map(({ name, photos }) => [name, `${name} (${number(photos)})`]);
  const models = [["", "zero-shot + taught"], ...choices.models.map(({ name }) => [name, name])];
  return el("div", { class: "filters" },
    choice("Dataset", datasets.length ? datasets : [["", "none yet"]], null, (dataset) => change({ dataset })),
    choice("Model", models, null, (model) => change({ model })),
    choice("Show", SHOWN, null, (value) => change(value === "near" ? { min_score: null, near_misses: true } : { min_score: value, near_misses: null })));
}

const labelled = (label) => ({ class: "quiet", title: label, "aria-label": label });
