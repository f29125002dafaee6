// Files and the webcam cannot go into an address, so it names them by a key that holds until the page is reloaded.

import { asked, link, visit } from "./address.js";

export const WEBCAM = Symbol("webcam");
export const held = new Map();

const KEY = "own-";

/** The address names a file or the webcam that this tab does not hold. */
export const isLost = (key) => Boolean(key?.startsWith(KEY)) && !held.has(key);

export const randomId = () => Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** Opens a file or the webcam in Search, with the task that is typed there. */
export function bring(thing) {
  const [brought, { view, dataset, model, min_score, near_misses, where }] = [KEY + randomId(), asked()];
  held.set(brought, thing);
  const q = document.querySelector("input[type=search]")?.value.trim();
  visit(link(view ? { dataset, brought } : { q, dataset, model, min_score, near_misses, where, brought }));
}
