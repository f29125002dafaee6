// Chooses one run or two, and shows their page.

import { go } from "./address.js";
import { call, imageAddress } from "./api.js";
import { choice, el } from "./dom.js";
import { reviewPage } from "./review.js";
import { command, empty, loader } from "./states.js";

export function runsView(choices) {
  const names = choices.runs.toSorted((a, b) => b.labelled - a.labelled).map((run) => [run.name, `${run.name} (${run.dataset})`]);
  const [area, heading] = [el("div"), el("h1", { class: "unseen" }, "Runs")];
  if (!names.length) {
    const advice = ["Build a dataset with ", command("--labels"), ", then run ", command("affordex score --dataset NAME"), " and reload."];
    return { element: el("div", null, heading, empty("There are no runs yet", advice)), show() {} };
  }
  const unchosen = { of: null, task: null, kind: null, recall: null };
  const filters = el("div", { class: "filters" },
    choice("Run", names, null, (run) => go({ ...unchosen, run })),
    choice("Compare with", [["", "no other run"], ...names], null, (against) => go({ ...unchosen, against })));
  const load = loader(area);
  let [shown, page, chosen] = [null, null, null];

  function show({ run = names[0][0], against, of, task, kind, recall }) {
    const runs = [...new Set([run, against].filter(Boolean))];
    const [first, second] = filters.querySelectorAll("select");
    [first.value, second.value] = [run, runs[1] ?? ""];
    chosen = { of, task, kind, recall: recall && Number(recall) };
    if (JSON.stringify(runs) === shown) return page?.show(chosen);
    [shown, page] = [JSON.stringify(runs), null];
    const source = {
      cases: (selection, limit, signal) => call("cases", { run: runs, ...selection, limit }, { signal }),
      image: imageAddress,
    };
    load("Measuring, with 1,000 draws of the photos…", (signal) => call("review", { run: runs }, { signal }), (review) => {
      page = reviewPage(review, source, (selection) => go({ ...unchosen, ...selection }));
      page.show(chosen);
      return page.element;
    });
  }

  return { element: el("div", null, heading, el("div", { class: "toolbar" }, filters), area), show };
}
