// The kinds of outcome, and which boxes a selected figure is about.

export const KINDS = {
  "hit": "Selected, and it is a preferred object.",
  "wrong object": "Selected, but people do not prefer that object.",
  "poor box": "Selected, and near a preferred object, but overlaps it by less than half.",
  "duplicate": "Selected, but a better box has found that object already.",
  "background": "Selected, and on no object that is labelled for the task.",
  "not selected": "A box found the preferred object, but its score was too low to be selected.",
  "missed": "No box found the preferred object.",
};

export const kindClass = (kind) => `kind-${kind.replace(" ", "-")}`;

/** Up to a point of a curve the ranking counts. Anywhere else, the model's own selection does. */
export const drawnPredictions = ({ predictions }, { recall }) =>
  predictions.filter((box) => (recall ? box.reached != null && box.reached < recall : box.kind));

export const kindsIn = (attempt, selection) => [
  ...drawnPredictions(attempt, selection).map((box) => (selection.recall ? box.outcome : box.kind)),
  ...attempt.truths.filter((truth) => truth.missed && !selection.recall).map(() => "missed"),
];
