// The page of one run or two. A click on any figure selects it, and the photos behind it follow.

import { casesPanel } from "./cases.js";
import { curvesPanel } from "./curves.js";
import { button, el, fill, keepingFocus } from "./dom.js";
import { errorsPanel } from "./errors.js";
import { figureOf, interval, tasksPanel } from "./figures.js";
import { counted, points, signedPoints } from "./words.js";

/** A selection has the run that it is `of` (none: the runs' difference), and perhaps a `task`, `kind` or `recall`. */
export function reviewPage(review, source, choose) {
  const [figures, cases] = [el("div", { class: "figures" }), casesPanel(review, source)];
  const select = (selection) => { choose(selection); cases.reveal(); };

  function show(given) {
    const of = given.of ?? (review.runs.length === 1 ? review.runs[0] : undefined);
    const selection = { ...given, of };
    keepingFocus(figures, () => fill(figures,
      el("div", { class: "headlines" }, headlines(review, select)),
      cautions(review),
      tasksPanel(review, selection, select),
      el("div", { class: "side-by-side" }, curvesPanel(review, selection, select), errorsPanel(review, selection, select))));
    cases.show(selection);
  }

  return { element: el("div", { class: "review" }, figures, cases.element), show };
}

function headlines(review, select) {
  const headline = (label, value, lines, selection, kind) => button(
    [el("span", { class: "label" }, label), el("strong", null, value, el("small", null, " mAP@0.5")), lines.map((line) => el("span", { class: "hint" }, line))],
    () => select(selection), { class: `headline ${kind}`, "data-key": `headline ${kind}` });
  const level = `${Math.round(100 * review.level)}% interval`;
  const own = review.runs.map((run, place) => {
    const [ap, precision, recall] = ["ap50", "precision", "recall"].map((metric) => figureOf(review.figures, run, null, metric));
    const lines = [`${level}: ${interval(ap)}`, `Precision ${points(precision.value)}, recall ${points(recall.value)}`];
    return headline(run, points(ap.value), lines, { of: run }, `run-${place}`);
  });
  if (review.runs.length === 1) return own;
  const [first, last] = [review.runs[0], review.runs.at(-1)];
  const gap = figureOf(review.differences, last, null);
  const verdict = gap.low > 0 ? `${last} is better` : gap.high < 0 ? `${first} is better` : "Unclear: the interval holds 0";
  return [own, headline("Paired difference", signedPoints(gap.value), [`${level}: ${interval(gap)}`, verdict], {}, "gap")];
}

function cautions({ runs, coverage, tasks_left_out }) {
  const notes = runs.flatMap((run) => {
    const sum = (column) => coverage.filter((row) => row.run === run).reduce((total, row) => total + row[column], 0);
    const [missing, seen] = [sum("photos_missing"), sum("photos_seen_in_training")];
    return [
      missing > 0 && `${run}: the photo is missing in ${counted(missing, "pair")}, whose labels count as missed.`,
      seen > 0 && `${run}: the model was trained on the photos of ${counted(seen, "pair")}, so these figures flatter it.`,
    ];
  });
  if (tasks_left_out.length) notes.push(`Left out, since not every run has them: ${tasks_left_out.join(", ")}.`);
  return notes.filter(Boolean).map((note) => el("p", { class: "caution" }, note));
}
