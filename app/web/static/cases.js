// The photos behind the selected figure, with the truth dashed and each run's predictions solid.

import { button, el, fill } from "./dom.js";
import { runName } from "./figures.js";
import { KINDS, drawnPredictions, kindClass, kindsIn } from "./kinds.js";
import { drawnBox, picture } from "./picture.js";
import { empty, loader } from "./states.js";
import { openViewer } from "./viewer.js";
import { counted } from "./words.js";

const [FIRST_CASES, MOST_CASES] = [12, 192];

/** `source` has `cases(selection, limit, signal)` and `image(photo, size)`. */
export function casesPanel({ runs }, source) {
  const [heading, area] = [el("header"), el("div")];
  const key = el("p", { class: "legend" }, el("span", { class: "truth-key" }, "truth"), el("span", { class: "prediction-key" }, "prediction, with its score"));
  const element = el("section", { class: "panel behind", "aria-label": "Photos" }, heading, key, area);
  const load = loader(area);

  function attempts(item, selection, size, wrap) {
    const photo = item.photo ?? extent(item);
    return el("div", { class: "attempts" }, item.attempts.map((attempt) => el("div", null,
      wrap(picture(photo, item.photo && source.image(photo, size), caseBoxes(attempt, photo, selection, size)), attempt),
      el("p", { class: "tally" }, runs.length > 1 && runName(runs, attempt.run), tally(attempt, selection)))));
  }

  const caption = (item) => el("p", { class: "name" }, el("b", null, item.task), el("span", null, item.file_name));

  function show(selection, limit = FIRST_CASES) {
    fill(heading, described(runs, selection));
    const waiting = limit === FIRST_CASES ? "Finding the photos…" : null;
    load(waiting, (signal) => source.cases(selection, limit, signal), ({ cases, total, note }) => {
      if (!total) return empty("No photo is behind this figure", note ?? "Click another task, a point of a curve, or a kind of error.");
      const large = (index) => el("div", { class: "case large" }, attempts(cases[index], selection, "large", (shown) => shown), caption(cases[index]));
      const cards = cases.map((item, index) => {
        const opens = (shown, { run }) => button(shown, () => openViewer(cases.length, index, large), { class: "opens", "aria-label": `Open ${item.file_name}, ${run}` });
        return el("li", { class: "card case" }, attempts(item, selection, "small", opens), caption(item));
      });
      if (!waiting) queueMicrotask(() => cards[limit / 2]?.querySelector("button").focus());
      return [
        el("p", { class: "hint", role: "status" }, `${cases.length} of ${counted(total, selection.task ? "photo" : "task-photo pair")}, the most telling first. `, note),
        el("ul", { class: "grid", style: { "--runs": runs.length } }, cards),
        cases.length < total && limit < MOST_CASES && button("Show more", () => show(selection, 2 * limit), { class: "more" }),
      ];
    });
  }

  /** In a narrow window the photos lie below the figures, out of sight. */
  function reveal() {
    element.scrollTop = 0;
    if (getComputedStyle(element).position !== "sticky") element.scrollIntoView();
  }

  return { element, show, reveal };
}

function described(runs, { of, task, kind, recall }) {
  const [what, why] = !of ? ["Where the runs differ", "Photos in which they make a different number of errors."]
    : recall ? [`Up to recall ${Math.round(100 * recall)}`, "The ranking down to that point. The surest wrong boxes lead."]
    : Object.hasOwn(KINDS, kind) ? [kind[0].toUpperCase() + kind.slice(1), KINDS[kind]]
    : ["Truth and prediction", "The photos with the most errors lead."];
  return [el("h2", null, `${what}: ${task ?? "all tasks"}`), el("p", { class: "hint" }, of && runs.length > 1 && runName(runs, of), why)];
}

function caseBoxes(attempt, photo, selection, size) {
  const faint = (kind) => (selection.kind && selection.kind !== kind ? "faint" : "");
  const truths = attempt.truths.map((truth) => {
    const kind = truth.missed ? `${kindClass("missed")} ${faint("missed")}` : truth.preferred ? "" : "unpreferred";
    const tag = size === "large" ? [truth.name, !truth.preferred && "not preferred", truth.missed && "missed"] : [];
    return drawnBox(truth, photo, `truth ${kind}`, tag.filter(Boolean).join(", "));
  });
  const predictions = drawnPredictions(attempt, selection).toReversed().map((box) => {
    const kind = selection.recall ? box.outcome : box.kind;
    const tag = size === "large" ? `${box.score.toFixed(2)} ${kind}` : !faint(kind) && box.score.toFixed(2);
    return drawnBox(box, photo, `prediction ${kindClass(kind)} ${faint(kind)}`, tag);
  });
  return [truths, predictions];
}

function tally(attempt, selection) {
  const found = kindsIn(attempt, selection);
  const counts = Object.keys(KINDS).map((kind) => [kind, found.filter((other) => other === kind).length]).filter(([, count]) => count);
  return counts.length ? counts.map(([kind, count]) => el("span", { class: `kind ${kindClass(kind)}` }, `${count} ${kind}`)) : el("span", null, "no box");
}

/** Stands in for the size of a photo whose file is missing. */
function extent({ attempts }) {
  const boxes = attempts.flatMap(({ truths, predictions }) => [...truths, ...predictions]);
  return { width: Math.max(1, ...boxes.map((box) => box.x + box.w)), height: Math.max(1, ...boxes.map((box) => box.y + box.h)) };
}
