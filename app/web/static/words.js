// Numbers and times as people read them.

export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : noun.endsWith("x") ? "es" : "s"}`;

export const points = (share) => (share == null ? "–" : (100 * share).toFixed(1).replace("-", "−"));

export const signedPoints = (share) => (share > 0 ? "+" : "") + points(share);

export const moment = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
