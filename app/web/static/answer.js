// Says what a search looked for, and what to try when nothing suits.

import { link } from "./address.js";
import { el } from "./dom.js";
import { command, empty } from "./states.js";
import { counted } from "./words.js";

export const chips = (label, texts, query) =>
  texts.length > 0 && el("p", { class: "chips" }, el("span", null, label),
    texts.map((q) => el("a", { class: "chip", href: link({ ...query, q }) }, q)));

export const unusedWords = ({ unused }) => unused !== "" && el("p", { class: "hint" }, `These words were not used: ${unused}.`);

export function nothingSuits({ task, objects, searched, outcome }) {
  if (outcome === "not understood") {
    return empty(`“${task}” was not understood`,
      "Try other English words, or name an object. To teach it, open a photo and box the tool, or use ", command("affordex task set"), ".");
  }
  return empty(`Nothing in ${searched === 1 ? "this photo" : counted(searched, "photo")} suits “${task}”`,
    objects.length > 0 && `Looked for: ${objects.slice(0, 4).join(", ")}. `,
    `If you see something that would do, box it in its photo and teach it.`);
}
