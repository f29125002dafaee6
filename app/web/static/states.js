// What shows while there is nothing else to show.

import { button, el, fill } from "./dom.js";

export const command = (text) => el("code", null, text);

export const empty = (title, ...advice) =>
  el("div", { class: "state", role: "status" }, el("h2", null, title), el("p", null, advice));

export const loading = (text) =>
  el("div", { class: "state", role: "status" }, el("span", { class: "spinner" }), el("p", null, text));

/** The server's messages put commands in backticks. */
export const message = (text) => text.split("`").map((part, place) => (place % 2 ? command(part) : part));

export const failed = (error, retry) =>
  el("div", { class: "state failed", role: "alert" },
    el("h2", null, "That did not work"), el("p", null, message(error.message)), retry && button("Try again", retry));

/** Returns a function that fills `area` with what it fetches. Only the latest call's answer shows. */
export function loader(area) {
  let running = null;
  return async function load(text, fetchIt, draw) {
    running?.abort();
    const { signal } = (running = new AbortController());
    area.setAttribute("aria-busy", "true");
    if (text) fill(area, loading(text));
    try {
      const answer = await fetchIt(signal);
      if (!signal.aborted) fill(area, draw(answer));
    } catch (error) {
      if (!signal.aborted) fill(area, failed(error, () => load(text ?? "Loading…", fetchIt, draw)));
    }
    if (!signal.aborted) area.setAttribute("aria-busy", "false");
  };
}
