// What shows while there is nothing else to show.

import { message } from "./commands.js";
import { button, el, fill, keepingFocus } from "./dom.js";
import { notify } from "./notices.js";

export const empty = (title, ...advice) =>
  el("div", { class: "state", role: "status" }, el("h2", null, title), el("p", null, advice));

export const loading = (text) =>
  el("div", { class: "state", role: "status" }, el("span", { class: "spinner" }), el("p", null, text));

export const failed = (error, retry) =>
  el("div", { class: "state failed", role: "alert" },
    el("h2", null, "That did not work"), el("p", null, message(error.message)), !error.final && button("Try again", retry));

/**
 * Returns a function that fills `area` with what it fetches, and then calls `drawn`. Only the latest call's answer shows.
 * Without a `text` to show meanwhile, what is there stays until the answer comes, and stays if none does.
 */
export function loader(area) {
  let running = null;
  return async function load(text, fetchIt, draw, drawn) {
    running?.abort();
    const { signal } = (running = new AbortController());
    area.setAttribute("aria-busy", "true");
    if (text) fill(area, loading(text));
    try {
      const answer = await fetchIt(signal);
      if (signal.aborted) return;
      keepingFocus(area, () => fill(area, draw(answer)));
      drawn?.();
    } catch (error) {
      if (signal.aborted) return;
      if (text) fill(area, failed(error, () => load(text, fetchIt, draw, drawn)));
      else notify(error.message, true);
    }
    if (!signal.aborted) area.setAttribute("aria-busy", "false");
  };
}
