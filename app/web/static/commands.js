// Commands as the page prints them: ready to paste, with the store that is served.

import { choices } from "./choices.js";
import { el } from "./dom.js";

const shellWord = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

export function command(text, dataset) {
  const options = /^affordex (?!serve)/.test(text) ? Object.entries({ dataset, store: choices.store }) : [];
  return el("code", null, [text, ...options.filter(([, value]) => value).map(([name, value]) => `--${name} ${shellWord(value)}`)].join(" "));
}

/** The server's messages put commands in backticks. */
export const message = (text) => text.split(/`(affordex [^`]+)`/).map((part, place) => (place % 2 ? command(part) : part));
