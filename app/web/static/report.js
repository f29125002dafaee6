// The runs' page in a report. Its data is in the file, so the choosing that the server would do is done here.

import { asked } from "./address.js";
import { el } from "./dom.js";
import { figureOf } from "./figures.js";
import { costOf, countedPredictions, gainOf, isWrong } from "./kinds.js";
import { reviewPage } from "./review.js";
import { closeViewer } from "./viewer.js";
import { counted, moment } from "./words.js";

const report = JSON.parse(document.getElementById("report").textContent);

/** How much a case adds to the selected figure, or null if it has no part in it. */
function weightOf(item, { of, later, task, kind, recall }) {
  if (later) {
    const [gain, gap] = [gainOf(item, later), figureOf(report.review.differences, later, task ?? null)];
    return Math.abs(gain) > 1e-9 ? (gap?.value < 0 ? -gain : gain) : null;
  }
  const own = item.attempts.find((attempt) => attempt.run === of);
  if (!recall) return (kind ? own.counts[kind] : Object.keys(own.counts).length) ? costOf(own, kind) : null;
  const boxes = countedPredictions(own, { recall });
  return boxes.length ? Math.max(0, ...boxes.filter(isWrong).map((box) => box.score)) : null;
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

const reportPage = reviewPage(report.review, embedded);
document.querySelector("main").append(
  el("p", { class: "hint origin" }, `Dataset${report.datasets.length > 1 ? "s" : ""} ${report.datasets.join(", ")} · ${moment(report.made_at)}`),
  report.unreadable ? el("p", { class: "caution origin" }, `${counted(report.unreadable, "photo")} could not be read, so only their boxes show.`) : "",
  reportPage.element);
addEventListener("visited", () => {
  if (!asked().open) closeViewer();
  reportPage.show(asked());
});
reportPage.show(asked());
