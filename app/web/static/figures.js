// Each task's AP with its interval, run beside run.

import { button, el, panel, table } from "./dom.js";
import { counted, number, points, signedPoints } from "./words.js";

export const figureOf = (figures, run, task, metric = "ap50") =>
  figures.find((row) => row.run === run && row.task === task && row.metric === metric);

export const interval = ({ low, high }) => `${points(low)} to ${points(high)}`;

export const runName = (runs, run) => el("span", { class: `run-name run-${runs.indexOf(run)}` }, run);

export function tasksPanel(review, selection, select) {
  const { runs } = review;
  const compared = runs.length > 1;
  const choosing = (label, chosen, kind, attributes) => button(label, () => select(chosen), {
    class: `plain ${kind}`,
    "data-key": JSON.stringify([kind, chosen]),
    "aria-pressed": selection.task === chosen.task && (kind === "task" || (selection.of === chosen.of && selection.later === chosen.later)),
    ...attributes,
  });
  const tasks = review.coverage.filter((row) => row.run === runs[0]);
  const named = ({ task }) => choosing(task, { later: selection.later, task }, "task");
  const unmeasured = tasks.filter((row) => !row.positives).map(named);
  const rows = tasks.filter((row) => row.positives).map(({ task, positives }) => {
    const bars = runs.map((run, place) => {
      const figure = figureOf(review.figures, run, task);
      const label = `${run}, ${task}: AP ${points(figure.value)}, interval ${interval(figure)}`;
      return choosing(bar(figure), { of: run, task }, `ap run-${place}`, { "aria-label": label });
    });
    const differences = runs.slice(1).map((later) => {
      const gap = figureOf(review.differences, later, task);
      const value = el("b", { class: gap.low > 0 ? "up" : gap.high < 0 ? "down" : null }, signedPoints(gap.value));
      const label = `${later} minus ${runs[0]}, ${task}: ${signedPoints(gap.value)}, interval ${interval(gap)}`;
      return choosing([el("span", null, runs.length > 2 && runName(runs, later), value), el("small", null, interval(gap))], { later, task }, "gap", { "aria-label": label });
    });
    return [named({ task }), bars, ...(compared ? [differences] : []), number(positives)];
  });
  return panel("Average precision by task",
    table("Average precision by task", ["Task", "AP@0.5, with its interval", ...(compared ? ["#Difference"] : []), "#Labels"], rows),
    unmeasured.length > 0 && el("p", { class: "unmeasured hint" }, "No AP, with nothing to find:", unmeasured),
    el("p", { class: "hint" }, `Intervals are from ${counted(review.samples, "draw")} of ${counted(review.photos, "photo")}. Click any figure to see its photos.`));
}

function bar(figure) {
  const style = { "--value": figure.value, "--low": figure.low ?? figure.value, "--high": figure.high ?? figure.value };
  return [
    el("span", { class: "track", style }, el("span", { class: "filled" }), el("span", { class: "whisker" })),
    el("b", null, points(figure.value)),
    el("small", null, interval(figure)),
  ];
}
