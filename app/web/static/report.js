// The runs' page in a report. Its data is in the file, so the choosing that the server would do is done here.

import { drawnPredictions, kindsIn } from "./kinds.js";
import { reviewPage } from "./review.js";

const report = JSON.parse(document.getElementById("report").textContent);

/** How telling a case is for a selection, or null if it has no part in it. */
function weightOf({ attempts }, selection) {
  const errors = (attempt) => kindsIn(attempt, selection).filter((kind) => kind !== "hit").length;
  const own = attempts.find((attempt) => attempt.run === selection.of);
  if (!own) return Math.abs(errors(attempts[0]) - errors(attempts.at(-1))) || null;
  if (!kindsIn(own, selection).some((kind) => !selection.kind || kind === selection.kind)) return null;
  if (!selection.kind && !selection.recall) return errors(own);
  const telling = (box) => (selection.kind ? box.kind === selection.kind : box.outcome !== "hit");
  return Math.max(0, ...drawnPredictions(own, selection).filter(telling).map((box) => box.score));
}

const embedded = {
  async cases(selection, limit) {
    const weighed = report.cases
      .filter((item) => !selection.task || item.task === selection.task)
      .map((item) => [weightOf(item, selection), item])
      .filter(([weight]) => weight != null)
      .sort(([a], [b]) => b - a);
    const note = !report.complete && `This report holds the ${report.cases.length} most telling cases. The store's own page has them all.`;
    return { cases: weighed.slice(0, limit).map(([, item]) => item), total: weighed.length, note: note || null };
  },
  image: (photo) => report.pictures[photo.image_id] ?? null,
};

const reportPage = reviewPage(report.review, embedded, (selection) => reportPage.show(selection));
document.querySelector("main").append(reportPage.element);
reportPage.show({});
