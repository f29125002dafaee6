// Numbers and times as people read them.

export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : /[xs]$/.test(noun) ? "es" : "s"}`;

export const points = (share, digits = 1) => (share == null ? "–" : (100 * share).toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−"));

export const signedPoints = (share, digits) => (share > 0 ? "+" : "") + points(share, digits);

export const moment = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const PLAIN_SEARCH = "zero-shot + taught";

/** The `model` of a search that uses a model's tools: none, for those that a plain search uses. */
export const searchedAs = (model) => (/^enrolled(-depth)?$/.test(model) ? null : model);
