// A photo with boxes drawn on it. Boxes are in the photo's own pixels, whatever size is shown.

import { el } from "./dom.js";

const GONE = "The photo has moved or changed. Build its folder again.";

export function place(element, { x, y, w, h }, { width, height }) {
  const share = (part, whole) => `${(100 * part) / whole}%`;
  const sides = { left: share(x, width), top: share(y, height), width: share(w, width), height: share(h, height) };
  Object.assign(element.style, sides);
  element.classList.toggle("at-top", y < 0.1 * height);
  element.classList.toggle("at-right", x > 0.6 * width);
  return element;
}

export const drawnBox = (box, photo, kind, tag) =>
  place(el("span", { class: `box ${kind}` }, tag && el("span", { class: "tag" }, tag)), box, photo);

/** `source` is an address, a video element, or null for a photo that cannot be shown. */
export function picture(photo, source, ...layers) {
  const gone = () => el("span", { class: "gone" }, GONE);
  const onerror = (event) => event.target.replaceWith(gone());
  const image = typeof source === "string" ? el("img", { loading: "lazy", src: source, alt: "", draggable: "false", onerror }) : source;
  const sheet = el("span", { class: "sheet", style: { "--ratio": photo.width / photo.height } }, image ?? gone(), layers);
  return el("span", { class: "picture" }, sheet);
}

/** The square around one box. */
export function closeUp(photo, source, box, kind) {
  const side = 1.25 * Math.max(box.w, box.h);
  const whole = { x: (side - box.w) / 2 - box.x, y: (side - box.h) / 2 - box.y, w: photo.width, h: photo.height };
  const sheet = picture(photo, source, drawnBox(box, photo, kind)).firstChild;
  return el("span", { class: "close-up", title: photo.file_name }, place(sheet, whole, { width: side, height: side }));
}
