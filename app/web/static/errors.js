// How much AP each kind of outcome costs, in the selected task or on average over all.

import { button, el, panel } from "./dom.js";
import { KINDS, kindClass } from "./kinds.js";
import { number, points } from "./words.js";

export function errorsPanel({ runs, kinds, coverage }, selection, select) {
  const { task } = selection;
  const tasks = task ? 1 : Math.max(1, coverage.filter((row) => row.run === runs[0] && row.positives).length);
  const sumOf = (run, kind, column) => kinds
    .filter((row) => row.run === run && row.kind === kind && (!task || row.task === task))
    .reduce((sum, row) => sum + row[column], 0);
  const most = Math.max(1e-9, ...runs.flatMap((run) => Object.keys(KINDS).map((kind) => sumOf(run, kind, "cost"))));
  const rows = Object.entries(KINDS).map(([kind, meaning]) => el("li", { title: meaning },
    el("span", { class: `kind ${kindClass(kind)}` }, kind),
    el("span", null, runs.map((run, place) => {
      const [cost, count, selected] = ["cost", "count", "selected"].map((column) => sumOf(run, kind, column));
      const bar = el("span", { class: "track", style: { "--value": cost / most } }, el("span", { class: "filled" }));
      const label = `${run}, ${kind}: ${count}, of which ${selected} selected, costing ${points(cost / tasks)} AP`;
      return button([bar, el("b", null, points(cost / tasks)), el("small", null, number(count))], () => select({ of: run, task, kind }), {
        class: `plain count run-${place}`,
        title: label,
        "data-key": `${place} ${kind}`,
        "aria-label": label,
        "aria-pressed": selection.of === run && selection.kind === kind,
      });
    }))));
  return panel(`AP lost, by kind: ${task ?? "all tasks"}`, el("ul", { class: "kinds" }, rows),
    el("p", { class: "hint" }, "The points sum to 100 minus AP. Beside them is how many there are: a wrong box counts if it outranks a hit or was selected."));
}
