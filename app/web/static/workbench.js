// One photo, large, beside its results and the form that teaches from it.

import { asked } from "./address.js";
import { nothingSuits, sought } from "./answer.js";
import { call } from "./api.js";
import { choices } from "./choices.js";
import { el, fill, keepingFocus } from "./dom.js";
import { lessonForm } from "./lesson.js";
import { likeButton } from "./like.js";
import { boxPicker } from "./picker.js";
import { picture } from "./picture.js";
import { resultBoxes, resultRows } from "./results.js";

// A photo that is left sooner was only passed by, and asking for its boxes would hold up the next.
const PASSING_MS = 150;

/** A photo that was brought along comes with its `file`, its `key` and its `proposals`, and its item with what was `found`. */
export function workbench(item, { task, marks, source, taught, corrected, file, key, proposals }) {
  const { photo } = item;
  const [layer, answer] = [el("span", { class: "layer" }), el("div", { class: "answer" })];
  const stored = () => new Promise((resolve) => setTimeout(() => layer.isConnected && resolve(call(`photos/${photo.photo_id}/proposals`)), PASSING_MS));
  const picker = boxPicker(photo, item.results, proposals ?? stored());
  const model = choices.models.find((other) => other.name === asked().model && other.teachable)?.name;
  const send = (lesson) => call(file ? "tools" : `photos/${photo.photo_id}/tools`, { ...lesson, model, name: file?.name }, { method: "POST", file });

  /** New results leave the form and the chosen box as they are. */
  function update(next = { photo, results: [] }) {
    const [{ results, found }, boxes] = [next, resultBoxes(next)];
    const title = asked().like ? "Looks alike" : results.every((result) => result.near_miss) ? "Near misses" : `Results for “${task}”`;
    fill(layer, boxes.toReversed());
    keepingFocus(answer, () => fill(answer,
      found && found.outcome !== "found" && nothingSuits(found),
      results.length > 0 && el("section", null, el("h3", null, title), resultRows(next, marks, boxes)),
      found && sought(found, true, corrected),
      file && !found && el("p", { class: "hint" }, "Type or say a task above, to ask about this photo.")));
  }

  update(item);
  const element = el("div", { class: "workbench" },
    el("div", { class: "stage" }, picture(photo, source, layer, picker.layer)),
    el("aside", null,
      el("div", null,
        el("h2", { title: photo.path }, photo.file_name),
        el("p", { class: "hint" }, `${photo.width} × ${photo.height}`, photo.dataset && ` · ${photo.dataset}`)),
      answer,
      el("section", { class: "lesson" }, el("h3", null, "Choose a box"),
        el("p", { class: "hint" }, "Click an object, again for another box, or drag around it."),
        picker.controls, likeButton(photo.photo_id ?? key, picker)),
      el("section", null, el("h3", null, "Teach it as a tool"), lessonForm(picker, task, send, taught))));
  return { element, update };
}
