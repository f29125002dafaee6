// The photos behind the selected figure, with the truth dashed and each run's predictions solid.

import { el, fill, keepingFocus } from "./dom.js";
import { runName } from "./figures.js";
import { KINDS, PASSED_OVER, costOf, countedPredictions, drawnPredictions, gainOf, kindClass } from "./kinds.js";
import { listing } from "./listing.js";
import { drawnBox, fileName, picture } from "./picture.js";
import { empty } from "./states.js";
import { counted, points, signedPoints } from "./words.js";

const FIRST_CASES = 12;

/** `source` has `cases(selection, limit, signal)` and `image(photo, size)`. */
export function casesPanel({ runs }, source) {
  const [heading, list] = [el("header"), listing(FIRST_CASES)];
  const key = el("p", { class: "legend" }, el("span", { class: "truth-key" }, "truth"), el("span", { class: "prediction-key" }, "prediction, with its score"));
  const element = el("section", { class: "panel behind", "aria-label": "Photos", "data-scrolls": true }, heading, key, list.element);

  /** A difference is between two runs, however many there are. */
  const shownOf = (item, { later }) => item.attempts.filter(({ run }) => !later || run === later || run === runs[0]);

  function attempts(item, selection, size, wrap, drawnOf = drawnPredictions) {
    const photo = item.photo ?? extent(item);
    return el("div", { class: "attempts" }, shownOf(item, selection).map((attempt) => {
      const drawn = drawnOf(attempt, selection);
      return el("div", null,
        wrap(picture(photo, item.photo && source.image(photo, size), caseBoxes(attempt, drawn, photo, selection, size)), attempt),
        el("div", null, el("p", { class: "tally" }, runs.length > 1 && runName(runs, attempt.run), tally(attempt, drawn, selection)), passedOver(drawn)));
    }));
  }

  function caption(item, { later }) {
    const gain = later && gainOf(item, later);
    return el("p", { class: "name" }, el("b", null, item.task),
      later && el("i", { class: gain > 0 ? "up" : "down", title: `What this photo adds to ${later} minus ${runs[0]}` }, `${signedPoints(gain, 2)} AP`),
      fileName((item.photo ?? item).file_name));
  }

  function large(item, selection) {
    const area = el("div", { class: "case large" });
    const all = el("input", { type: "checkbox", "data-key": "all", onchange: () => keepingFocus(area, draw) });
    const draw = () => fill(area,
      attempts(item, selection, "large", (shown) => shown, all.checked ? countedPredictions : drawnPredictions),
      el("footer", null, caption(item, selection), el("label", null, all, "Draw the faint boxes too")));
    return { element: draw() };
  }

  function show(selection) {
    fill(heading, described(runs, selection));
    list.show({
      key: JSON.stringify(selection),
      waiting: "Finding the photos…",
      async fetch(limit, signal) {
        const { cases, total, note } = await source.cases(selection, limit, signal);
        const items = cases.map((item) => ({ ...item, id: JSON.stringify([item.task, item.file_name, item.namesake]) }));
        return { items, total, note, more: total > limit };
      },
      draw({ items, total, note }, opens) {
        if (!total) return empty("No photo is behind this figure", note ?? "Click another task, a point of a curve, or a kind of error.");
        const cards = items.map((item) => el("li", { class: "card case" },
          attempts(item, selection, "small", (shown, { run }) => opens(item, shown, `Open ${(item.photo ?? item).file_name}, ${run}`)), caption(item, selection)));
        return [
          el("p", { class: "hint", role: "status" }, `${items.length} of ${counted(total, selection.task ? "photo" : "task-photo pair")}. `, note),
          el("ul", { class: "grid", style: { "--runs": shownOf(items[0], selection).length } }, cards),
        ];
      },
      view: (item) => large(item, selection),
    });
  }

  /** In a narrow window the photos lie below the figures, out of sight. */
  function reveal() {
    element.scrollTop = 0;
    if (getComputedStyle(element).position !== "sticky") element.scrollIntoView();
  }

  return { element, show, reveal };
}

function described(runs, { of, later, task, kind, recall }) {
  const [what, why] = later ? [`${later} minus ${runs[0]}`, "The photos that add most to the difference lead. Those that go against it come last."]
    : recall ? [`Up to recall ${Math.round(100 * recall)}`, "The ranking down to that point. The surest wrong boxes lead."]
    : Object.hasOwn(KINDS, kind) ? [kind[0].toUpperCase() + kind.slice(1), KINDS[kind]]
    : ["What costs AP", "Misses, and wrong boxes that outrank a hit. The photos that cost most lead."];
  return [el("h2", null, `${what}: ${task ?? "all tasks"}`), el("p", { class: "hint" }, of && runs.length > 1 && runName(runs, of), why)];
}

const kindName = ({ kind, other_tasks }) => (kind === "confusion" ? `confusion with ${other_tasks.join(", ")}` : kind);

function caseBoxes(attempt, drawn, photo, selection, size) {
  const faint = (kind) => (selection.kind && selection.kind !== kind ? "faint" : "");
  const mistaken = drawn.some((box) => box.kind === "wrong object");
  const truths = attempt.truths.filter((truth) => truth.preferred || mistaken).map((truth) => {
    const kind = truth.missed ? `${kindClass("missed")} ${faint("missed")}` : truth.preferred ? "" : "unpreferred";
    const tag = size === "large" ? [truth.name, !truth.preferred && "not preferred", truth.missed && "missed"] : [];
    return drawnBox(truth, photo, `truth ${kind}`, tag.filter(Boolean).join(", "));
  });
  const predictions = drawn.toReversed().map((box) => {
    const tag = size === "large" ? `${box.score.toFixed(2)} ${kindName(box)}` : !faint(box.kind) && box.score.toFixed(2);
    return drawnBox(box, photo, `prediction ${kindClass(box.kind)} ${faint(box.kind)}`, tag);
  });
  return [truths, predictions];
}

function tally(attempt, drawn, selection) {
  const missed = selection.recall ? [] : attempt.truths.filter((truth) => truth.missed).map(() => ({ kind: "missed" }));
  const kinds = Object.entries(Object.groupBy([...drawn, ...missed], kindName))
    .map(([name, boxes]) => el("span", { class: `kind ${kindClass(boxes[0].kind)}` }, `${boxes.length} ${name}`));
  const all = Object.values(attempt.counts).reduce((sum, count) => sum + count, 0) - missed.length;
  const undrawn = (selection.recall ? countedPredictions(attempt, selection).length : all) - drawn.length;
  return [
    el("b", null, `costs ${points(costOf(attempt), 2)} AP`),
    kinds.length ? kinds : !undrawn && el("span", null, "no box"),
    undrawn > 0 && el("span", { class: "hint" }, `${undrawn} faint, not drawn`),
  ];
}

const passedOver = (drawn) => drawn.filter((box) => box.passed_over_for).slice(0, 2)
  .map((box) => el("p", { class: "tally hint" }, `${box.score.toFixed(2)} was not selected: ${PASSED_OVER[box.passed_over_for]}.`));

/** Stands in for the size of a photo whose file is missing. */
function extent({ attempts }) {
  const boxes = attempts.flatMap(({ truths, predictions }) => [...truths, ...predictions]);
  return { width: Math.max(1, ...boxes.map((box) => box.x + box.w)), height: Math.max(1, ...boxes.map((box) => box.y + box.h)) };
}
