// A search's boxes: drawn on their photos, and listed with what they show.

import { imageAddress } from "./api.js";
import { el } from "./dom.js";
import { drawnBox, fileName, picture } from "./picture.js";

const ROWS_ON_A_CARD = 2;

/** A result has `fallen` if it was in the list before a mark or a lesson, and is no longer. */
const standing = (result, place) => (result.fallen || result.near_miss ? "lesser" : place ? "other" : "best");
const rankOf = (result) => (result.fallen ? "–" : `${result.rank}`);

export const resultBoxes = ({ photo, results }) =>
  results.map((result, place) => drawnBox(result, photo, standing(result, place), rankOf(result)));

/** `marks` makes the buttons that mark a result, where it can be marked. */
export function resultRows({ photo, results }, marks, boxes, most = Infinity) {
  const rows = results.slice(0, most).map((result, place) => {
    const lit = (on) => () => boxes[place].classList.toggle("lit", on);
    const badge = (text) => [" ", el("span", { class: "badge" }, text)];
    const said = result.fallen ? badge("left the list")
      : [" ", el("span", { class: "score" }, result.score.toFixed(2)), result.stand_in && badge("stand-in"), result.near_miss && badge("near miss")];
    return el("li", { class: standing(result, place), onpointerenter: lit(true), onpointerleave: lit(false) },
      el("span", { class: "rank" }, rankOf(result)),
      el("span", { class: "why" }, el("b", null, result.object ?? "box"), said, !result.fallen && el("small", null, result.reason)),
      marks?.(photo, result));
  });
  return el("ol", { class: "results" }, rows);
}

export function card(item, marks, opens) {
  const { photo, results } = item;
  const [boxes, more] = [resultBoxes(item), results.length - ROWS_ON_A_CARD];
  const drawn = boxes.filter((_, place) => place < ROWS_ON_A_CARD || !results[place].near_miss);
  const fallen = results.length > 0 && results.every((result) => result.fallen);
  return el("li", { class: fallen ? "card fallen" : "card" },
    opens(item, picture(photo, imageAddress(photo), drawn.toReversed()), `Open ${photo.file_name}`),
    resultRows(item, marks, boxes, ROWS_ON_A_CARD),
    el("p", { class: "name", title: photo.path }, fileName(photo.file_name), more > 0 && el("i", null, `+${more} more`)));
}

/** The first `count` photos stay where they were, each with its results in their old order. The rest is ranked anew. */
export function keepingPlace(before, after, count) {
  const fresh = new Map(after.map((item) => [item.id, item.results]));
  const kept = before.slice(0, count).map((item) => {
    const now = new Map(fresh.get(item.id)?.map((result) => [result.box_id, result]));
    const old = new Map(item.results.map((result) => [result.box_id, { ...result, fallen: true }]));
    fresh.delete(item.id);
    return { ...item, results: [...new Map([...old, ...now]).values()] };
  });
  return [...kept, ...after.filter((item) => fresh.has(item.id))];
}
