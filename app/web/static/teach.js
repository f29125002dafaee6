// What has been taught and marked so far, and the ways to take it back.

import { link } from "./address.js";
import { chips } from "./answer.js";
import { call, imageAddress } from "./api.js";
import { button, el, panel } from "./dom.js";
import { notify } from "./notices.js";
import { closeUp } from "./picture.js";
import { sendMark } from "./results.js";
import { command, empty, loader } from "./states.js";
import { counted } from "./words.js";

export function teachView() {
  const [tools, marks] = [el("div"), el("div")];
  const [loadTools, loadMarks] = [loader(tools), loader(marks)];
  const showTools = (text) => loadTools(text, (signal) => call("tools", {}, { signal }), drawTools);
  const showMarks = (text) => loadMarks(text, (signal) => call("marks", {}, { signal }), drawMarks);
  const doing = (act, then) => () => act().then(() => then(null), (error) => notify(error.message, true));

  function drawTools(rows) {
    if (!rows.length) {
      return empty("No tool has been taught yet",
        "In ", el("a", { href: link({}) }, "Search"), ", open a photo, drop one in or turn on the webcam. Box the tool, and name it.");
    }
    return el("ul", { class: "tools" }, rows.map(({ model, tool, purposes, examples, latest }) => {
      const remove = async () => confirm(`Remove “${tool}” from the model ${model}?`) && call("tools", { tool, model }, { method: "DELETE" });
      const query = { model: model === "enrolled" ? null : model };
      return el("li", { class: "card" },
        el("div", { class: "examples" }, latest.map((box) => closeUp(box.photo, imageAddress(box.photo, "large"), box, "best"))),
        el("h3", null, el("a", { href: link({ ...query, q: tool }) }, tool)),
        chips("For", purposes, query),
        el("p", { class: "foot" }, el("span", null, `${counted(examples, "example")} · ${model}`),
          button("Remove", doing(remove, showTools), { "aria-label": `Remove ${tool}` })));
    }));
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
    show: () => { showTools("Listing tools…"); showMarks("Listing marks…"); },
  };
}
