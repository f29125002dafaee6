// A dataset's photos: those that suit the task, best first, or without a task the newest.

import { chips, nothingSuits, unusedWords } from "./answer.js";
import { call, imageAddress } from "./api.js";
import { button, el } from "./dom.js";
import { card } from "./results.js";
import { command, empty, loader } from "./states.js";
import { openViewer } from "./viewer.js";
import { workbench } from "./workbench.js";
import { counted } from "./words.js";

const [FIRST, MOST] = [24, 960];
const IDEAS = ["open a parcel", "drive a nail", "drink coffee", "sit comfortably", "cut a rope"];

export function gridArea(choices, afterTeaching) {
  const element = el("div");
  const load = loader(element);

  function show(query, top = FIRST, had = 0) {
    const { q, dataset, model } = query;
    const more = (shown) => button("Show more", () => show(query, Math.min(2 * top, MOST), shown), { class: "more" });
    const grid = (items, task, isAll) => {
      const bench = (index) => workbench(items[index], {
        task, choices, model, afterTeaching,
        source: imageAddress(items[index].photo, "large"),
      });
      const cards = items.map((item, index) => card(item, task, () => openViewer(items.length, index, bench)));
      if (had) queueMicrotask(() => cards[Math.min(had, cards.length - 1)].firstChild.focus());
      return [el("ul", { class: "grid" }, cards), !isAll && top < MOST && more(items.length)];
    };
    const found = (answer) => {
      if (!answer.photos.length) return nothingSuits(answer);
      const results = answer.photos.flatMap((item) => item.results);
      const [boxes, misses] = [false, true].map((miss) => results.filter((result) => result.near_miss === miss).length);
      const photos = answer.photos.filter((item) => !item.results[0].near_miss).length;
      const count = `${boxes < top ? "" : "The best "}${counted(boxes, "box")}, in ${photos} of ${counted(answer.searched, "photo")}`;
      return [
        summary(misses ? `${count}, and ${counted(misses, "near miss")}` : count, chips("Looked for", answer.objects.slice(0, 6), query)),
        unusedWords(answer), grid(answer.photos, answer.task, results.length < top)];
    };
    const browsed = ({ photos, total }) => {
      if (!total) return noPhotos(dataset);
      const items = photos.map((photo) => ({ photo, results: [] }));
      return [summary(`${counted(total, "photo")}, newest first`, chips("Try", IDEAS, query)), grid(items, null, total <= top)];
    };
    if (!dataset) load(null, async () => null, noPhotos);
    else if (q) load(had ? null : "Searching… The first search loads the models, and takes longer.", (signal) => call("search", { ...query, top }, { signal }), found);
    else load(had ? null : "Listing photos…", (signal) => call("photos", { dataset, limit: top }, { signal }), browsed);
  }

  return { element, show };
}

const summary = (count, ideas) => el("div", { class: "summary" }, el("p", { role: "status" }, count), ideas);

const noPhotos = (dataset) =>
  empty(dataset ? `The dataset “${dataset}” has no photos` : "This store has no photos yet",
    "Add some with ", command("affordex build PHOTOS"), " or ", command("affordex demo"),
    ", then reload. Or drop a photo here, or turn on the webcam, and ask about that.");
