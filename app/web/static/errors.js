// How many boxes and labels had each kind of outcome, in the selected task or in all.

import { button, el, panel } from "./dom.js";
import { KINDS, kindClass } from "./kinds.js";
import { number } from "./words.js";

export function errorsPanel({ runs, kinds }, selection, select) {
  const { task } = selection;
  const countOf = (run, kind) => kinds
    .filter((row) => row.run === run && row.kind === kind && (!task || row.task === task))
    .reduce((sum, row) => sum + row.count, 0);
  const most = Math.max(1, ...runs.flatMap((run) => Object.keys(KINDS).map((kind) => countOf(run, kind))));
  const rows = Object.entries(KINDS).map(([kind, meaning]) => el("li", { title: meaning },
    el("span", { class: `kind ${kindClass(kind)}` }, kind),
    el("span", null, runs.map((run, place) => {
      const count = countOf(run, kind);
      const bar = el("span", { class: "track", style: { "--value": count / most } }, el("span", { class: "filled" }));
      return button([bar, el("b", null, number(count))], () => select({ of: run, task, kind }), {
        class: `plain count run-${place}`,
        "data-key": `${place} ${kind}`,
        "aria-label": `${run}, ${kind}: ${count}`,
        "aria-pressed": selection.of === run && selection.kind === kind,
      });
    }))));
  return panel(`Errors by kind: ${task ?? "all tasks"}`, el("ul", { class: "kinds" }, rows));
}
