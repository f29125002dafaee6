// The search view: one bar, above a dataset's results or a photo that was brought along.

import { amend, asked, go } from "./address.js";
import { broughtArea } from "./brought.js";
import { choices, chosenDataset } from "./choices.js";
import { button, choice, el, fill, keepingFocus } from "./dom.js";
import { chooseFiles } from "./drops.js";
import { metadataFilter } from "./filter.js";
import { gridArea } from "./grid.js";
import { WEBCAM, bring, held, isLost } from "./held.js";
import { icon } from "./icons.js";
import { microphoneButton } from "./microphone.js";
import { notify } from "./notices.js";
import { PLAIN_SEARCH, number } from "./words.js";

const SHOWN = [["", "answers"], ["near", "near misses too"], ...[0.5, 0.7, 0.9].map((least) => [`${least}`, `score ${least} or more`])];

export function searchView() {
  const listening = new AbortController();
  const { signal } = listening;
  const [grid, brought] = [gridArea(), broughtArea()];
  const [selects, body, speech] = [el("div", { class: "filters" }), el("div"), el("p", { class: "hint speech", role: "status" })];
  const typed = (changes) => go({ ...changes, q: asked().like ? null : input.value.trim() });
  const filter = metadataFilter((where) => typed({ where }));
  // Counts what the user does, so that words which come late can tell that they are.
  let actions = 0;
  const input = el("input", { type: "search", maxlength: 500, autocomplete: "off", "aria-label": "Task", placeholder: "What do you need to do?" });

  function ask(text) {
    grid.forget();
    brought.forget();
    go({ q: text.trim(), like: null, box: null });
  }

  function listen() {
    const before = actions;
    return (words) => {
      notify(actions === before ? `Heard: “${words}”` : `Heard “${words}”, but you had moved on, so it was not searched.`);
      if (actions === before) ask(words);
    };
  }

  const toggleWebcam = () => (held.get(asked().brought) === WEBCAM ? go({ brought: null }) : bring(WEBCAM));
  const element = el("div", { class: "search" },
    el("h1", { class: "unseen" }, "Search"),
    el("div", { class: "toolbar" },
      el("form", { class: "bar", role: "search", onsubmit: (event) => { event.preventDefault(); ask(input.value); } },
        icon("search"), input, microphoneButton(listen, speech, signal),
        button(icon("photo"), () => chooseFiles("photo"), labelled("Ask about a photo, or add several")),
        button(icon("camera"), toggleWebcam, labelled("Ask about the webcam")),
        el("button", { class: "primary" }, "Search")),
      selects, filter.element),
    speech, body);
  element.addEventListener("input", () => { actions += 1; });

  function show(now) {
    const first = !body.firstChild;
    actions += 1;
    if ((now.brought && !held.has(now.brought)) || isLost(now.like)) {
      notify("Your own photo and the webcam are not kept in an address. Bring the photo again, or turn the webcam on.");
      amend({ brought: null, like: null, box: null });
    }
    input.value = now.q ?? "";
    draw();
    if (first && !now.q && !now.open) input.focus({ preventScroll: true });
  }

  function draw() {
    const { q, model, min_score, near_misses, where, like, box, brought: key } = asked();
    const query = { q, dataset: chosenDataset(), model, min_score, near_misses, where, like, box };
    keepingFocus(selects, () => fill(selects, selectsFor(query, typed)));
    filter.show(query);
    filter.element.hidden = Boolean(key) || !choices.datasets.some(({ name }) => name === query.dataset);
    const area = key ? brought : grid;
    if (!key) brought.leave();
    if (body.firstChild !== area.element) fill(body, area.element);
    area.show(query, key);
  }

  /** New photos join a list of the newest by themselves. A search waits until it is asked again. */
  function storeChanged() {
    draw();
    if (!asked().q && !asked().like && !asked().brought) grid.refresh();
  }

  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.closest("input, textarea, dialog")) return;
    event.preventDefault();
    input.select();
    input.focus();
  }, { signal });

  return { element, show, storeChanged, leave: () => { listening.abort(); brought.leave(); } };
}

function selectsFor({ dataset, model, min_score, near_misses, like }, change) {
  const datasets = choices.datasets.map(({ name, photos }) => [name, `${name} (${number(photos)})`]);
  const models = [["", PLAIN_SEARCH], ...choices.models.map(({ name }) => [name, name])];
  return [
    choice("Dataset", datasets.length ? datasets : [["", "none yet"]], dataset, (name) => change({ dataset: name, where: null, brought: null })),
    !like && choice("Model", models, model, (name) => change({ model: name })),
    !like && choice("Show", SHOWN, near_misses ? "near" : min_score,
      (value) => change(value === "near" ? { min_score: null, near_misses: true } : { min_score: value, near_misses: null })),
  ];
}

const labelled = (label) => ({ class: "quiet", title: label, "aria-label": label });
