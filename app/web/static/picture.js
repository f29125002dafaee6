// A photo with boxes drawn on it. Boxes are in the photo's own pixels, whatever size is shown.

import { request } from "./api.js";
import { el } from "./dom.js";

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

/** `source` is an address, a video element, or null for a photo that has no file. */
export function picture(photo, source, ...layers) {
  const gone = (cause) => el("span", { class: "gone" }, cause.replaceAll("`", ""));
  // An image does not say why it failed, so the server is asked.
  const onerror = async ({ target }) =>
    target.replaceWith(gone(await request(source).then(() => "The photo did not arrive. Reload the page.", (error) => error.message)));
  const image = typeof source === "string" ? el("img", { loading: "lazy", src: source, alt: "", draggable: "false", onerror }) : source;
  const sheet = el("span", { class: "sheet", style: { "--ratio": photo.width / photo.height } }, image ?? gone("The photo's file was not there."), layers);
  return el("span", { class: "picture" }, sheet);
}

/** The square around one box. */
export function closeUp(photo, source, box, kind) {
  const side = 1.25 * Math.max(box.w, box.h);
  const whole = { x: (side - box.w) / 2 - box.x, y: (side - box.h) / 2 - box.y, w: photo.width, h: photo.height };
  const sheet = picture(photo, source, drawnBox(box, photo, kind)).firstChild;
  return el("span", { class: "close-up", title: photo.file_name }, place(sheet, whole, { width: side, height: side }));
}

/** A name that is too long loses its start, since file names differ at their ends. */
export const fileName = (name) => el("span", { class: "file-name" }, el("bdi", null, name));
