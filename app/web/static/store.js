// What the store holds. It follows a build for as long as the view is open.

import { link, restoreScroll } from "./address.js";
import { call } from "./api.js";
import { choices } from "./choices.js";
import { command } from "./commands.js";
import { el, fill, keepingFocus, panel, table } from "./dom.js";
import { addButtons, gettingStarted } from "./drops.js";
import { empty, failed, loading } from "./states.js";
import { counted, moment, number } from "./words.js";

const REST_MS = 2000;

export function storeView() {
  const area = el("div", { class: "panels" }, loading("Counting…"));
  let [timer, drawn, left] = [null, null, false];

  async function show() {
    const overview = document.hidden && drawn ? null : await call("store").catch((error) => error);
    const text = overview instanceof Error ? overview.message : JSON.stringify(overview);
    if (overview && text !== drawn) {
      drawn = text;
      keepingFocus(area, () => fill(area, overview instanceof Error ? failed(overview, show) : draw(overview)));
      restoreScroll();
    }
    clearTimeout(timer);
    if (!left) timer = setTimeout(show, REST_MS);
  }

  const element = el("div", null, el("div", { class: "summary" }, el("h1", null, "Store"), el("code", null, choices.store), addButtons()), area);
  return { element, show, leave: () => { left = true; clearTimeout(timer); } };
}

function draw({ datasets, models, builds, failures }) {
  if (!datasets.length && !models.length) {
    return empty("This store is empty", gettingStarted());
  }
  const total = (column) => datasets.reduce((sum, row) => sum + row[column], 0);
  const tiles = [["Datasets", datasets.length], ["Photos", total("photos")], ["Boxes", total("boxes")], ["Labels", total("labels")], ["Failures", total("failed")]];
  const open = (dataset) => el("a", { href: link({ dataset }), "data-key": dataset }, dataset);
  const counts = ["photos", "detected", "boxes", "labels", "set_aside", "tasks", "missing", "failed"];
  return [
    el("dl", { class: "tiles" }, tiles.map(([name, value]) => el("div", null, el("dt", null, name), el("dd", null, number(value))))),
    builds.length > 0 && panel("Builds", el("ul", { class: "builds" }, builds.map(progress))),
    panel("Datasets", table("Datasets", ["Dataset", "#Photos", "#Built", "#Boxes", "#Labels", "#Set aside", "#Tasks", "#Missing", "#Failed", "Detector"],
      datasets.map((row) => [open(row.dataset), ...counts.map((column) => number(row[column])), row.detector]))),
    models.length > 0 && panel("Models", table("Models", ["Model", "Scorer", "Learned from", "#Tasks", "#Pairs", "Made"],
      models.map((row) => [row.model, row.scorer, row.datasets.join(", ") || "taught tools", number(row.tasks), number(row.pairs), moment(row.created_at)]))),
    panel("Failures", failureList(failures, datasets, total("failed"))),
  ];
}

function progress({ dataset, state, built, failed: bad, to_build, updated_at, incomplete }) {
  const resume = ["To go on from here, run ", command("affordex build", dataset)];
  const said = {
    running: "Building",
    finished: `Finished ${moment(updated_at)}`,
    stopped: ["Stopped. ", resume],
    incomplete: [`Incomplete: ${incomplete}. `, resume],
    stalled: [`No progress since ${moment(updated_at)}, so it may have been stopped. `, resume],
  };
  return el("li", { class: state },
    el("b", null, dataset),
    el("progress", { max: to_build, value: built + bad, "aria-label": `Build of ${dataset}` }),
    el("span", null, `${number(built)} of ${counted(to_build, "photo")}`, bad > 0 && `, ${number(bad)} failed`),
    el("span", { class: "hint" }, said[state]));
}

function failureList(failures, datasets, total) {
  if (!failures.length) return el("p", { class: "hint" }, "None: every file could be read.");
  return [
    el("p", { class: "hint" }, total > failures.length && `The latest ${failures.length} of ${number(total)}. `,
      "Mend or replace the files, then run ",
      datasets.filter((row) => row.failed).map((row, place) => [place > 0 && " and ", command("affordex build --retry-failed", row.dataset)]), "."),
    table("Failures", ["File", "Cause", "Dataset", "Stage", "When"],
      failures.map((row) => [el("span", { class: "path" }, row.path), el("span", { class: "cause" }, row.message), row.dataset, row.stage, moment(row.time)])),
  ];
}
