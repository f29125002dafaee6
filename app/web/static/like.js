// More like this: a search by one box, of a stored photo or of one that was brought along.

import { asked, link, visit } from "./address.js";
import { call, imageAddress } from "./api.js";
import { choices } from "./choices.js";
import { button, el } from "./dom.js";
import { held } from "./held.js";
import { notify } from "./notices.js";
import { closeUp, fileName } from "./picture.js";

/** `like` is a `photo_id`, or the key of a held file. */
export function likeButton(like, picker) {
  function search() {
    if (!picker.box()) return notify("Choose a box first: click an object in the photo, or drag around it.", true);
    const [{ dataset, where }, { x, y, w, h }] = [asked(), picker.box()];
    visit(link({ dataset, where, like, box: [x, y, w, h].map((side) => Number(side.toFixed(2))).join(",") }));
  }
  return choices.datasets.some(({ photos }) => photos) && button("More like this", search, { "data-key": "like" });
}

export function likeQuery({ like, box = "", dataset, where }) {
  const [[x, y, w, h], file] = [box.split(",").map(Number), held.get(like)];
  const path = file ? "similar" : `photos/${encodeURIComponent(like)}/similar`;
  return {
    fetch: (top, signal) => call(path, { x, y, w, h, dataset, where, top, name: file?.name }, { method: file ? "POST" : "GET", file, signal }),
    heading: ({ example, picture }) => el("div", { class: "like" },
      closeUp(example, picture ?? imageAddress(example), { x, y, w, h }, "best"),
      el("div", null, el("h2", null, "More like this"), el("p", { class: "hint" }, "A score here is a similarity, not a probability."),
        el("p", { class: "name" }, fileName(example.file_name)))),
  };
}
