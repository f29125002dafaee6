// Chooses one run or two, and shows their page.

import { asked, go } from "./address.js";
import { call, imageAddress } from "./api.js";
import { checkChoices, choices } from "./choices.js";
import { command } from "./commands.js";
import { choice, el, fill, keepingFocus } from "./dom.js";
import { notify } from "./notices.js";
import { UNSELECTED, reviewPage } from "./review.js";
import { empty, loader } from "./states.js";

export function runsView() {
  const [area, filters] = [el("div"), el("div", { class: "filters" })];
  const load = loader(area);
  let [shown, page] = [{}, null];

  function show(now) {
    const offered = choices.runs.filter((run) => run.labelled);
    const names = offered.map((run) => [run.name, `${run.name} (${run.dataset})`]);
    const runs = [...new Set([now.run ?? (offered.find((run) => run.dataset === now.dataset) ?? offered[0])?.name, now.against].filter(Boolean))];
    keepingFocus(filters, () => fill(filters, names.length > 0 && [
      choice("Run", names, runs[0], (run) => go({ ...UNSELECTED, run })),
      choice("Compare with", [["", "no other run"], ...names], runs[1], (against) => go({ ...UNSELECTED, against })),
    ]));
    const versions = runs.length ? runs.map((name) => choices.runs.find((run) => run.name === name)?.version) : choices.datasets;
    const [before, next] = [shown, { runs: JSON.stringify(runs), versions: JSON.stringify(versions) }];
    if (next.runs === before.runs && next.versions === before.versions) return page?.show(now);
    [shown, page] = [next, null];
    if (!runs.length) return load(null, async () => null, noRuns);
    if (next.runs === before.runs) notify("A run or its labels changed, so these are its new figures.");
    const source = {
      async cases(selection, limit, signal) {
        // If a run has been replaced, this draws its figures anew, so that they never stand beside another's boxes.
        await checkChoices();
        return call("cases", { run: runs, ...selection, limit }, { signal });
      },
      image: imageAddress,
    };
    load("Measuring, with 1,000 bootstrap draws…", (signal) => call("review", { run: runs }, { signal }),
      (review) => (page = reviewPage(review, source)).element, () => page.show(asked()));
  }

  const element = el("div", null, el("h1", { class: "unseen" }, "Runs"), el("div", { class: "toolbar" }, filters), area);
  return { element, show, storeChanged: () => show(asked()) };
}

function noRuns() {
  const labelled = choices.datasets.find((dataset) => dataset.labelled);
  return empty(choices.runs.length ? "No run is on a dataset with labels" : "There are no runs yet", labelled
    ? ["Run ", command("affordex score", labelled.name), ". Its figures will show here."]
    : ["A run is measured against labels, and no dataset has any. Add them with a build's option ", command("--labels"), "."]);
}
