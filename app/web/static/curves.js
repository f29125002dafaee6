// Precision against recall, for the selected task or the mean. A click or the arrow keys choose a point.

import { button, el, fill, panel, svg } from "./dom.js";
import { runName } from "./figures.js";
import { points } from "./words.js";

const PLOT = { left: 38, top: 8, width: 282, height: 196 };
const plotX = (recall) => PLOT.left + recall * PLOT.width;
const plotY = (precision) => PLOT.top + (1 - precision) * PLOT.height;

export function curvesPanel(review, selection, select) {
  const { task, of, later } = selection;
  const curves = review.curves.filter((curve) => curve.task === (task ?? null));
  const title = `Precision and recall: ${task ?? "all tasks"}`;
  const all = task && button("All tasks", () => select({ of, later }), { class: "all-tasks" });
  if (!curves.length) return panel(title, el("p", { class: "hint" }, "No label of this task is preferred, so it has no curve."), all);
  const [cursor, legend] = [svg("g"), el("p", { class: "legend" })];
  const colour = (curve) => `run-${review.runs.indexOf(curve.run)}`;
  const chosen = selection.recall ? Math.min(Math.max(Math.round(100 * selection.recall), 1), 100) : null;
  let step = chosen;

  function point(next) {
    step = next;
    const x = plotX(step / 100);
    fill(cursor, step && [
      svg("line", { class: "cursor", x1: x, x2: x, y1: plotY(0), y2: plotY(1) }),
      curves.map((curve) => svg("circle", { class: colour(curve), cx: x, cy: plotY(curve.precision[step]), r: 4 })),
    ]);
    fill(legend,
      curves.map((curve) => el("span", null, runName(review.runs, curve.run), step && el("b", null, points(curve.precision[step])))),
      step && el("span", { class: "hint" }, `at recall ${step}`));
    chart.setAttribute("aria-valuenow", step ?? 50);
  }

  const within = (value) => Math.min(Math.max(Math.round(value), 1), 100);
  const under = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
  const stepUnder = (event) => within((100 * (under(event).x - PLOT.left)) / PLOT.width);
  const chart = svg("svg", {
    class: "curves", viewBox: "0 0 334 238", tabindex: 0, role: "slider", "data-key": "curves",
    "aria-label": "Recall", "aria-valuemin": 1, "aria-valuemax": 100,
    onpointermove: (event) => point(stepUnder(event)),
    onpointerleave: () => point(chosen),
    onclick: (event) => {
      const [at, { y }] = [stepUnder(event), under(event)];
      const [nearest] = curves.toSorted((a, b) => Math.abs(plotY(a.precision[at]) - y) - Math.abs(plotY(b.precision[at]) - y));
      select({ of: nearest.run, task, recall: at / 100 });
    },
    onkeydown: (event) => {
      const move = { ArrowLeft: -5, ArrowRight: 5 }[event.key];
      if (move) point(within((step ?? 50) + move));
      if (event.key === "Enter") select({ of: of ?? review.runs[0], task, recall: (step ?? 50) / 100 });
    },
  }, axes(), curves.map((curve) => svg("polyline", {
    class: colour(curve),
    points: curve.precision.map((precision, at) => `${plotX(at / 100)},${plotY(precision)}`).join(" "),
  })), cursor);
  point(chosen);
  return panel(title, chart, legend, all);
}

function axes() {
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => [
    svg("line", { x1: plotX(0), x2: plotX(1), y1: plotY(share), y2: plotY(share) }),
    svg("line", { x1: plotX(share), x2: plotX(share), y1: plotY(0), y2: plotY(1) }),
    svg("text", { x: plotX(0) - 6, y: plotY(share) + 4, "text-anchor": "end" }, 100 * share),
    svg("text", { x: plotX(share), y: plotY(0) + 15, "text-anchor": "middle" }, 100 * share),
  ]);
  return svg("g", { class: "axes" }, ticks,
    svg("text", { x: plotX(0.5), y: plotY(0) + 31, "text-anchor": "middle" }, "recall"),
    svg("text", { transform: `translate(9 ${plotY(0.5)}) rotate(-90)`, "text-anchor": "middle" }, "precision"));
}
