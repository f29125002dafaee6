// The page of one run or several. A click on any figure selects it, and the photos behind it follow.

import { go } from "./address.js";
import { casesPanel } from "./cases.js";
import { curvesPanel } from "./curves.js";
import { button, el, fill, keepingFocus } from "./dom.js";
import { errorsPanel } from "./errors.js";
import { figureOf, interval, tasksPanel } from "./figures.js";
import { counted, points, signedPoints } from "./words.js";

/** A selection has the run that it is `of`, or the `later` one of a difference, and perhaps a `task`, `kind` or `recall`. */
export const UNSELECTED = { of: null, later: null, task: null, kind: null, recall: null };

export function reviewPage(review, source) {
  const [figures, cases] = [el("div", { class: "figures" }), casesPanel(review, source)];
  const select = (selection) => { go({ ...UNSELECTED, ...selection }); cases.reveal(); };
  let drawn = null;

  function show({ of, later, task, kind, recall }) {
    const { runs } = review;
    const selection = runs.includes(of) || runs.length === 1
      ? { of: runs.includes(of) ? of : runs[0], task, kind, recall: recall && Number(recall) }
      : { later: runs.indexOf(later) > 0 ? later : runs[1], task };
    if (drawn !== (drawn = JSON.stringify(selection))) {
      keepingFocus(figures, () => fill(figures,
        el("div", { class: "headlines" }, headlines(review, select)),
        cautions(review),
        tasksPanel(review, selection, select),
        el("div", { class: "side-by-side" }, curvesPanel(review, selection, select), errorsPanel(review, selection, select))));
    }
    cases.show(selection);
  }

  return { element: el("div", { class: "review" }, figures, cases.element), show };
}

function headlines(review, select) {
  const headline = (label, value, lines, selection, kind) => button(
    [el("span", { class: "label" }, label), el("strong", null, value, el("small", null, " mAP@0.5")), lines.map((line) => el("span", { class: "hint" }, line))],
    () => select(selection), { class: `headline ${kind}`, "data-key": `headline ${label}` });
  const level = `${Math.round(100 * review.level)}% interval`;
  const own = review.runs.map((run, place) => {
    const [ap, precision, recall] = ["ap50", "precision", "recall"].map((metric) => figureOf(review.figures, run, null, metric));
    const lines = [`${level}: ${interval(ap)}`, `Precision ${points(precision.value)}, recall ${points(recall.value)}`];
    return headline(run, points(ap.value), lines, { of: run }, `run-${place}`);
  });
  const [first, ...rest] = review.runs;
  return [own, rest.map((later) => {
    const gap = figureOf(review.differences, later, null);
    const verdict = gap.low > 0 ? `${later} is better` : gap.high < 0 ? `${first} is better` : "Unclear: the interval holds 0";
    return headline(`${later} minus ${first}`, signedPoints(gap.value), [`${level}: ${interval(gap)}`, verdict], { later }, "gap");
  })];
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
