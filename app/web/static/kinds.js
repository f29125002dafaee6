// The kinds of outcome, and which of a photo's boxes explain a selected figure.

export const KINDS = {
  "hit": "It found a preferred object, and was selected. It costs AP as far as wrong boxes outrank it.",
  "not selected": "It found a preferred object, and the model did not select it. It costs AP as far as wrong boxes outrank it.",
  "missed": "No box found the preferred object.",
  "wrong object": "It is on an object that people do not prefer.",
  "confusion": "It is on an object that is labelled for another task.",
  "poor box": "It is near a preferred object, but overlaps it by less than half.",
  "duplicate": "A better box has found that object already.",
  "background": "It is on no labelled object.",
};

export const PASSED_OVER = {
  "score": "no box with so low a score was selected for this task",
  "another box in its photo": "a box in this photo scores higher, and was selected",
  "not its score": "lower scores were selected, so its score is not the cause",
};

const [MOST_WRONG_DRAWN, LEAST_SCORE_DRAWN, LEAST_SHARE_DRAWN] = [6, 0.01, 0.05];

export const kindClass = (kind) => `kind-${kind.replace(" ", "-")}`;

export const isWrong = (box) => box.outcome !== "hit";

/** The AP that a photo costs a run: in all, or by one kind. */
export const costOf = ({ costs }, kind) => (kind ? costs[kind] ?? 0 : Object.values(costs).reduce((sum, cost) => sum + cost, 0));

/** How much more AP the run `later` has than the first, by this photo. */
export const gainOf = ({ attempts }, later) => costOf(attempts[0]) - costOf(attempts.find((attempt) => attempt.run === later));

/** Up to a point of a curve, only the ranking down to there counts. */
export const countedPredictions = ({ predictions }, { recall }) =>
  predictions.filter((box) => !recall || (box.reached != null && box.reached < recall));

/** The hits, and the few wrong boxes that matter most. A hundred faint ones would hide the photo. */
export function drawnPredictions(attempt, selection) {
  const all = countedPredictions(attempt, selection);
  const wrong = all.filter(isWrong).toSorted((a, b) => (b.kind === selection.kind) - (a.kind === selection.kind));
  const matters = (box) => box.score >= LEAST_SCORE_DRAWN && (box.selected || box.cost >= LEAST_SHARE_DRAWN * wrong[0].cost);
  // A photo that is listed for its wrong boxes shows the best, however faint.
  const needed = wrong[0]?.kind === selection.kind || !attempt.truths.some((truth) => truth.preferred);
  const drawn = wrong.filter((box, place) => matters(box) || (needed && !place)).slice(0, MOST_WRONG_DRAWN);
  return all.filter((box) => !isWrong(box) || drawn.includes(box));
}
