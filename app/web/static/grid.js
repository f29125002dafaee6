// A dataset's photos: those that suit the task or look like a box, best first, or else the newest.

import { link } from "./address.js";
import { chips, nothingSuits, searchLink, sought } from "./answer.js";
import { call, imageAddress } from "./api.js";
import { choices } from "./choices.js";
import { el } from "./dom.js";
import { gettingStarted } from "./drops.js";
import { likeQuery } from "./like.js";
import { listing } from "./listing.js";
import { marksFor } from "./marks.js";
import { card, keepingPlace } from "./results.js";
import { empty } from "./states.js";
import { workbench } from "./workbench.js";
import { counted } from "./words.js";

const FIRST = 24;
const IDEAS = ["open a parcel", "drive a nail", "drink coffee", "sit comfortably", "cut a rope"];
const SEARCHING = "Searching… The first search loads the models, and takes longer.";

export function gridArea() {
  const list = listing(FIRST);

  /** `pinned` counts the photos that stay where they are, since the user has acted on the last of them. */
  function sourceFor(query) {
    const { q, like, dataset, where } = query;
    let pinned = 0;
    const actedOn = (photo) => {
      pinned = Math.max(pinned, list.indexOf(photo.photo_id) + 1);
      list.refresh();
    };
    const marks = q && !like ? marksFor(q, actedOn) : null;
    const cards = (items, opens) => items.length > 0 && el("ul", { class: "grid" }, items.map((item) => card(item, marks, opens)));
    const viewing = {
      view: (item) => workbench(item, { task: q, marks, source: imageAddress(item.photo, "large"), taught: () => marks && actedOn(item.photo) }),
      alone: async (id) => itemOf({ photo: await call(`photos/${encodeURIComponent(id)}`), results: [] }),
    };
    const pageOf = (found, top, before) => {
      const items = keepingPlace(before?.items ?? [], found.photos.map(itemOf), pinned).toSorted((a, b) => a.nearMiss - b.nearMiss);
      const results = found.photos.flatMap((item) => item.results);
      return { found, items, results, more: results.length >= top };
    };

    if (like) {
      const { fetch, heading } = likeQuery(query);
      return {
        ...viewing,
        waiting: SEARCHING,
        fetch: async (top, signal) => pageOf(await fetch(top, signal), top),
        draw: (page, opens) => [el("div", { class: "summary" }, heading(page.found), el("p", { role: "status" }, foundCount(page))), cards(page.items, opens)],
      };
    }
    if (q) {
      const corrected = () => { pinned = 0; list.refresh(); };
      return {
        ...viewing,
        waiting: SEARCHING,
        fetch: async (top, signal, before) => pageOf(await call("search", { ...query, top }, { signal }), top, before),
        draw(page, opens) {
          const [answers, misses] = [false, true].map((miss) => page.items.filter((item) => item.nearMiss === miss));
          return [
            summary(foundCount(page), sought(page.found, !page.more || page.results.at(-1).near_miss, corrected)),
            answers.length || page.found.outcome === "found" ? cards(answers, opens) : nothingSuits(page.found),
            misses.length > 0 && el("section", { class: "near-misses" },
              el("h2", null, "Near misses"), el("p", { class: "hint" }, "These came close, and are no answers."), cards(misses, opens)),
          ];
        },
      };
    }
    return {
      ...viewing,
      waiting: "Listing photos…",
      async fetch(limit, signal) {
        const { photos, total } = await call("photos", { dataset, where, limit }, { signal });
        return { items: photos.map((photo) => itemOf({ photo, results: [] })), total, more: total > limit };
      },
      draw: ({ items, total }, opens) => (total
        ? [summary(`${counted(total, "photo")}, newest first`, chips("Try", IDEAS.map((idea) => searchLink(idea)))), cards(items, opens)]
        : empty("No photo meets the filter", "Choose more values, or clear it.")),
    };
  }

  function show(query) {
    const known = choices.datasets.find(({ name }) => name === query.dataset);
    const key = JSON.stringify([query, known ? known.photos > 0 : choices.datasets.length]);
    const draw = known || !query.dataset ? () => noPhotos(query.dataset) : () => noDataset(query);
    list.show({ key, ...(known?.photos ? sourceFor(query) : { waiting: "Listing photos…", fetch: async () => ({ items: [] }), draw }) });
  }

  return { ...list, show };
}

const itemOf = (found) => ({ ...found, id: found.photo.photo_id, nearMiss: Boolean(found.results[0]?.near_miss) });

const summary = (count, ...rest) => el("div", { class: "summary" }, el("p", { role: "status" }, count), rest);

function foundCount({ found, results, more }) {
  const misses = results.filter((result) => result.near_miss).length;
  const photos = found.photos.filter((item) => !item.results[0].near_miss).length;
  const count = `${more && !misses ? "The best " : ""}${counted(results.length - misses, "box")}, in ${photos} of ${counted(found.searched, "photo")}`;
  return misses ? `${count}, and ${counted(misses, "near miss")}` : count;
}

const noPhotos = (dataset) => empty(dataset ? `The dataset “${dataset}” has no photos` : "This store has no photos yet", gettingStarted(dataset));

const noDataset = (query) =>
  empty(`There is no dataset named “${query.dataset}”`, choices.datasets.length
    ? ["This store has: ", choices.datasets.map(({ name }, place) => [place > 0 && ", ", el("a", { href: link({ q: query.q, dataset: name }) }, name)]), "."]
    : gettingStarted(query.dataset));
