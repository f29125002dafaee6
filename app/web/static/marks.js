// The tick and the cross. One lights up only once the server has stored it.

import { call } from "./api.js";
import { button, el } from "./dom.js";
import { icon } from "./icons.js";
import { notify } from "./notices.js";

let lastMark = Promise.resolve();

export const sendMark = (json) => call("marks", {}, { method: "PUT", json });

/** Returns a function that makes a result's buttons. `marked` gets the photo of each mark that was stored. */
export function marksFor(task, marked) {
  const stored = new Map();
  return (photo, result) => {
    const key = `${photo.photo_id} ${result.box_id}`;
    const verdict = () => (stored.has(key) ? stored.get(key) : result.verdict);

    async function toggle(value) {
      const next = verdict() === value ? null : value;
      try {
        await sendMark({ task, photo_id: photo.photo_id, box_id: result.box_id, verdict: next });
      } catch (error) {
        return notify(`The mark was not kept. ${error.message}`, true);
      }
      stored.set(key, next);
      // A result shows on its card and in the viewer at once.
      for (const other of document.querySelectorAll(`[data-result="${key}"] button`)) other.ariaPressed = other.value === next;
      marked(photo);
    }

    return el("span", { class: "verdicts", "data-result": key }, ["right", "wrong"].map((value) => {
      const label = `Mark ${result.fallen ? `this ${result.object ?? "box"}` : `result ${result.rank}`} ${value}`;
      // Marks go to the server one after another, so that the last click is what stands.
      const onclick = ({ currentTarget: pressed }) => {
        pressed.ariaBusy = true;
        lastMark = lastMark.then(() => toggle(value)).then(() => { pressed.ariaBusy = null; });
      };
      return button(icon(value), onclick, {
        class: `quiet ${value}`, value, title: label, "aria-label": label, "aria-pressed": verdict() === value, "data-key": `${key} ${value}`,
      });
    }));
  };
}
