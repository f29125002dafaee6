// One photo, large, beside its results and the form that teaches from it.

import { nothingSuits, unusedWords } from "./answer.js";
import { call } from "./api.js";
import { el } from "./dom.js";
import { lessonForm } from "./lesson.js";
import { boxPicker } from "./picker.js";
import { picture } from "./picture.js";
import { resultBoxes, resultRows } from "./results.js";

/** A photo that was brought along comes with its `file`, its `proposals`, and what was `found` in it. */
export function workbench(item, { task, source, choices, model, afterTeaching, file, proposals, found }) {
  const { photo, results } = item;
  const boxes = resultBoxes(item);
  const picker = boxPicker(photo, results, proposals ?? call(`photos/${photo.photo_id}/proposals`));
  const teachable = choices.models.some((other) => other.name === model && other.teachable);
  const send = (lesson) => call(
    file ? "tools" : `photos/${photo.photo_id}/tools`,
    { ...lesson, model: teachable ? model : null, name: file?.name },
    { method: "POST", file });

  return el("div", { class: "workbench" },
    el("div", { class: "stage" }, picture(photo, source, boxes.toReversed(), picker.layer)),
    el("aside", null,
      el("div", null,
        el("h2", { title: photo.path }, photo.file_name),
        el("p", { class: "hint" }, `${photo.width} × ${photo.height}`, photo.dataset && ` · ${photo.dataset}`)),
      results.length > 0 && el("section", null, el("h3", null, results[0].near_miss ? "Near misses" : `Suits “${task}”`), resultRows(item, task, boxes)),
      found && found.outcome !== "found" && nothingSuits(found),
      found && unusedWords(found),
      file && !found && el("p", { class: "hint" }, "Type or say a task above, to ask about this photo."),
      el("section", null, el("h3", null, "Teach a tool"), lessonForm(picker, task, send, afterTeaching))));
}
