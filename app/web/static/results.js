// A search's boxes: drawn on their photos, listed with their reasons, and marked right or wrong.

import { call, imageAddress } from "./api.js";
import { button, el } from "./dom.js";
import { icon } from "./icons.js";
import { notify } from "./notices.js";
import { drawnBox, picture } from "./picture.js";

const ROWS_ON_A_CARD = 2;
let lastMark = Promise.resolve();

export const resultBoxes = ({ photo, results }) =>
  results.map((result, place) => drawnBox(result, photo, place || result.near_miss ? "other" : "best", `${result.rank}`));

export function resultRows({ photo, results }, task, boxes, most = Infinity) {
  const rows = results.slice(0, most).map((result, place) => {
    const lit = (on) => () => boxes[place].classList.toggle("lit", on);
    return el("li", { onpointerenter: lit(true), onpointerleave: lit(false) },
      el("span", { class: `rank ${place || result.near_miss ? "other" : "best"}` }, result.rank),
      el("span", { class: "why" }, el("b", null, result.score.toFixed(2)), result.near_miss ? " near miss: " : " ", result.reason),
      photo.photo_id && verdicts(photo, result, task));
  });
  return el("ol", { class: "results" }, rows);
}

export function card(item, task, open) {
  const { photo, results } = item;
  const [boxes, more] = [resultBoxes(item), results.length - ROWS_ON_A_CARD];
  return el("li", { class: "card" },
    button(picture(photo, imageAddress(photo), boxes.toReversed()), open, { class: "opens", "aria-label": `Open ${photo.file_name}` }),
    resultRows(item, task, boxes, ROWS_ON_A_CARD),
    el("p", { class: "name", title: photo.path }, el("span", null, photo.file_name), more > 0 && el("i", null, `+${more} more`)));
}

/** Marks go to the server one after another, so that the last click is what stands. */
export function sendMark(json) {
  const sent = lastMark.then(() => call("marks", {}, { method: "PUT", json }));
  lastMark = sent.catch(() => {});
  return sent;
}

function verdicts(photo, result, task) {
  const key = `${photo.photo_id} ${result.box_id}`;
  // A result shows on its card and in the viewer at once.
  const show = (verdict) => {
    result.verdict = verdict;
    for (const other of document.querySelectorAll(`[data-result="${key}"] button`)) other.ariaPressed = other.value === verdict;
  };
  const mark = async ({ currentTarget: { value } }) => {
    const before = result.verdict;
    show(before === value ? null : value);
    try {
      await sendMark({ task, photo_id: photo.photo_id, box_id: result.box_id, verdict: result.verdict });
    } catch (error) {
      show(before);
      notify(`The mark was not kept. ${error.message}`, true);
    }
  };
  return el("span", { class: "verdicts", "data-result": key }, ["right", "wrong"].map((value) => {
    const label = `Mark result ${result.rank} ${value}`;
    return button(icon(value), mark, { class: `quiet ${value}`, value, title: label, "aria-label": label, "aria-pressed": result.verdict === value });
  }));
}
