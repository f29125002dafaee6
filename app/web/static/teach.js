// What has been taught and marked so far, and the ways to take it back.

import { asked, link, restoreScroll } from "./address.js";
import { chips, removeButton } from "./answer.js";
import { call, imageAddress } from "./api.js";
import { button, el, panel } from "./dom.js";
import { sendMark } from "./marks.js";
import { notify } from "./notices.js";
import { closeUp } from "./picture.js";
import { empty, loader } from "./states.js";
import { counted, searchedAs } from "./words.js";

const EXAMPLES_SHOWN = 4;

export function teachView() {
  const [tools, marks] = [el("div"), el("div")];
  const [loadTools, loadMarks, unfolded] = [loader(tools), loader(marks), new Set()];
  const showTools = (text) => loadTools(text, (signal) => call("tools", {}, { signal }), drawTools);
  const showMarks = (text) => loadMarks(text, (signal) => call("marks", {}, { signal }), drawMarks);
  const doing = (act, then) => () => act().then(() => then(null), (error) => notify(error.message, true));

  function drawTools(rows) {
    if (rows.length) return el("ul", { class: "tools" }, rows.map(toolCard));
    return empty("No tool has been taught yet",
      "In ", el("a", { href: link({ dataset: asked().dataset }) }, "Search"), ", open a photo, drop one in or turn on the webcam. Box the tool, and name it.");
  }

  function toolCard({ model, tool, purposes, examples, latest, datasets }) {
    const key = JSON.stringify([model, tool]);
    const remove = (part, question) =>
      doing(async () => (!question || confirm(question)) && call("tools", { tool, model, ...part }, { method: "DELETE" }), showTools);
    // A search goes where the tool is known to be, and else stays in the dataset that was being searched.
    const dataset = datasets.includes(asked().dataset) ? asked().dataset : datasets[0] ?? asked().dataset;
    const search = (q) => el("a", { href: link({ q, dataset, model: searchedAs(model) }) }, q);
    const only = new Set(latest.map((box) => box.photo.image_id)).size === 1;
    const example = ({ photo, ...box }) => el("span", { class: "example" },
      closeUp(photo, imageAddress(photo, "large"), box, "best"),
      removeButton(`Take back the photo ${photo.file_name} of ${tool}`, remove({ image_id: photo.image_id },
        `Take back ${photo.file_name} as an example of “${tool}”?${only ? " It is the last, so the tool goes too." : ""}`)));
    const whole = unfolded.has(key);
    const fold = () => { unfolded[whole ? "delete" : "add"](key); showTools(null); };
    return el("li", { class: whole ? "card whole" : "card" },
      el("div", { class: "examples" }, (whole ? latest : latest.slice(0, EXAMPLES_SHOWN)).map(example)),
      el("h3", null, search(tool)),
      chips("For", purposes.map((purpose) =>
        el("span", { class: "chip" }, search(purpose), removeButton(`Take back the purpose ${purpose} of ${tool}`, remove({ purpose }))))),
      el("p", { class: "foot" }, el("span", null, `${counted(examples, "example")} · ${model}`),
        latest.length > EXAMPLES_SHOWN && button(whole ? "Fewer" : "All", fold, { "data-key": key, "aria-label": `${whole ? "Fewer" : "All"} examples of ${tool}` }),
        button("Remove", remove({}, `Remove “${tool}” from the model ${model}?`), { "aria-label": `Remove ${tool}` })));
  }

  function drawMarks({ marks: rows, total }) {
    if (!total) return empty("No result has been marked yet", "Each search result has a tick and a cross. Click one again to take it back.");
    const cards = rows.map((mark) => {
      const { task, photo, box_id, verdict } = mark;
      const undo = () => sendMark({ task, photo_id: photo.photo_id, box_id, verdict: null });
      return el("li", { class: "card" },
        closeUp(photo, imageAddress(photo), mark, verdict),
        el("h3", null, el("b", { class: `said ${verdict}` }, verdict), " for ", el("a", { href: link({ q: task, dataset: photo.dataset }) }, task)),
        el("p", { class: "foot" }, el("span", null, photo.dataset),
          button("Undo", doing(undo, showMarks), { "aria-label": `Undo the mark on ${photo.file_name}` })));
    });
    return [
      el("p", { class: "hint" }, `${counted(total, "mark")}${total > rows.length ? ", the latest shown" : ""}. `,
        "Each acts at once on searches in the same words. AP never counts them."),
      el("ul", { class: "marks" }, cards),
    ];
  }

  return {
    element: el("div", { class: "panels" }, el("h1", { class: "unseen" }, "Teach"), panel("Tools", tools), panel("Marks", marks)),
    show: () => Promise.all([showTools("Listing tools…"), showMarks("Listing marks…")]).then(restoreScroll),
  };
}
