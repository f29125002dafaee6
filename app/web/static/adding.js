// Adds photos to a dataset, a few at a time. Its progress shows above every view.

import { asked, link, visit } from "./address.js";
import { call } from "./api.js";
import { checkChoices, choices, chosenDataset } from "./choices.js";
import { message } from "./commands.js";
import { button, el, field, fill } from "./dom.js";
import { randomId } from "./held.js";
import { notify } from "./notices.js";
import { counted, number } from "./words.js";

// Each group is one build. The first ones are small, so that photos show up soon.
const [FIRST_GROUP, LARGEST_GROUP, FAULTS_NAMED] = [2, 8, 20];
const area = document.getElementById("adding");
let running = false;

addEventListener("beforeunload", (event) => running && event.preventDefault());

export function fileFault({ name, size }) {
  if (size > choices.max_upload) return `${name} is past the limit of ${choices.max_upload / 1e6} MB.`;
  return size ? null : `${name} is empty.`;
}

/** Each of the `files` is a `file` with its `name`, which may have folders. */
export function offerToAdd(files) {
  if (running) return notify("Other photos are still being added. Bring these when that has ended.", true);
  const visible = files.filter(({ name }) => !/(^|\/)\./.test(name));
  const photos = visible.filter(({ name }) => choices.suffixes.some((suffix) => name.toLowerCase().endsWith(suffix)));
  if (!photos.length) return notify(`There is no photo among ${counted(visible.length, "file")}. Photos end in ${choices.suffixes.join(", ")}.`, true);
  if (asked().open) document.querySelector("dialog")?.close();
  const dataset = el("input", { required: true, pattern: ".*\\S.*", list: "datasets", value: chosenDataset() ?? "default" });
  const onsubmit = (event) => {
    event.preventDefault();
    add(photos.toSorted((a, b) => a.name.localeCompare(b.name)), dataset.value.trim());
  };
  const others = visible.length - photos.length;
  showPanel(`Add ${counted(photos.length, "photo")} to a dataset`,
    el("p", { class: "hint" }, "Choose one, or type a new name. The store keeps a copy of each photo. ", others > 0 && `${counted(others, "other file")} will be left out.`),
    el("form", { class: "buttons", onsubmit },
      field("Add to", dataset), el("datalist", { id: "datasets" }, choices.datasets.map(({ name }) => el("option", { value: name }))),
      el("button", { class: "primary" }, "Add"), button("Cancel", () => fill(area))));
  dataset.focus();
}

const showPanel = (title, ...content) => fill(area, el("section", { class: "panel adding", "aria-label": "Adding photos" }, el("h2", null, title), content));

async function add(photos, dataset, upload = randomId(), tally = { done: 0, added: 0, known: 0, faults: [] }) {
  const [bar, said] = [el("progress", { max: photos.length, "aria-label": "Photos added" }), el("p", { role: "status" })];
  const stop = button("Stop", () => { stop.disabled = true; });
  const outcome = () => `${number(tally.added)} of ${counted(photos.length, "photo")} added`
    + (tally.known ? `, ${number(tally.known)} there already` : "") + (tally.faults.length ? `, ${number(tally.faults.length)} failed` : "");
  showPanel(`Adding photos to “${dataset}”`, bar, said, el("div", { class: "buttons" }, stop));
  running = true;
  let failure = null;
  try {
    while (tally.done < photos.length && !stop.disabled) {
      bar.value = tally.done;
      fill(said, `${outcome()}. Keep this tab open.`, !tally.done && " The first ones load the models, and take longer.");
      const size = Math.min(tally.done || FIRST_GROUP, LARGEST_GROUP);
      await addGroup(photos.slice(tally.done, tally.done + size), dataset, upload, tally);
      await checkChoices();
    }
  } catch (error) {
    failure = error;
  }
  running = false;
  const unfinished = tally.done < photos.length;
  showPanel(unfinished ? `Stopped adding photos to “${dataset}”` : `Added photos to “${dataset}”`,
    el("p", { role: "status" }, `${outcome()}.`),
    failure && el("p", { class: "problem", role: "alert" }, message(failure.message)),
    el("ul", { class: "hint" }, tally.faults.slice(0, FAULTS_NAMED).map((fault) => el("li", null, fault))),
    el("div", { class: "buttons" },
      unfinished && button("Go on", () => add(photos, dataset, upload, tally), { class: "primary" }),
      tally.added > 0 && button("Show them", () => { fill(area); visit(link({ dataset })); }),
      button("Close", () => fill(area))));
}

/** A file that is refused is counted, and the rest go on. The tally changes only once the whole group is in. */
async function addGroup(photos, dataset, upload, tally) {
  const [sent, faults] = [[], []];
  for (const { file, name } of photos) {
    try {
      if (fileFault(file)) faults.push(fileFault(file));
      else sent.push(await call(`uploads/${upload}/files`, { dataset, name }, { method: "POST", file }));
    } catch (error) {
      if (!error.final) throw error;
      faults.push(error.message);
    }
  }
  const fresh = sent.filter(Boolean).length;
  if (fresh) await call(`uploads/${upload}/build`, { dataset }, { method: "POST" });
  tally.faults.push(...faults);
  Object.assign(tally, { done: tally.done + photos.length, added: tally.added + fresh, known: tally.known + sent.length - fresh });
}
