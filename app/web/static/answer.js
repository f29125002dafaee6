// Says what a search looked for, and what to try when nothing suits.

import { link } from "./address.js";
import { el } from "./dom.js";
import { command, empty } from "./states.js";
import { counted } from "./words.js";

export const chips = (label, texts, query) =>
  texts.length > 0 && el("p", { class: "chips" }, el("span", null, label),
    texts.map((q) => el("a", { class: "chip", href: link({ ...query, q }) }, q)));

export function nothingSuits({ task, objects, searched }) {
  if (!objects.length) {
    return empty(`Affordex does not know “${task}”`,
      "Try other words, or name an object. To teach it, open a photo and box the tool, or use ", command("affordex task set"), ".");
  }
  return empty(`Nothing in ${searched === 1 ? "this photo" : counted(searched, "photo")} suits “${task}”`,
    `It would take: ${objects.slice(0, 4).join(", ")}. If you see something that would do, box it in its photo and teach it.`);
}
