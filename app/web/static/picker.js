// Chooses one box in a photo: by a click on a proposed one, by dragging, from a list, or by its numbers.

import { el, field, fill } from "./dom.js";
import { notify } from "./notices.js";
import { drawnBox, place } from "./picture.js";

const SIDES = ["x", "y", "w", "h"];
const [OUTLINED, SAME_PLACE] = [12, 0.01];
// In pixels of the screen. A drag that is shorter or thinner than this is a click whose mouse slipped.
const [LEAST_LENGTH, LEAST_WIDTH] = [14, 5];
const chosenBoxes = new Map();

export function boxPicker(photo, results, proposals) {
  const [hovered, chosen] = ["hovered", "chosen"].map((kind) => el("span", { class: `box ${kind}`, hidden: true }));
  const outlines = el("span", { class: "outlines" });
  const layer = el("span", { class: "layer picks" }, outlines, hovered, chosen);
  const list = el("select", { "aria-label": "Box", "data-key": "box", onchange: () => choose(offered[list.value]) });
  const numbers = SIDES.map((side) => el("input", { type: "number", min: side < "x" ? 1 : 0, step: "any", oninput: typed }));
  let [offered, box, drag, clicked] = [results, chosenBoxes.get(photo.image_id), null, null];

  function show(element, shown) {
    element.hidden = !shown;
    if (shown) place(element, shown, photo);
  }

  function hold(next) {
    chosenBoxes.set(photo.image_id, (box = next));
    show(chosen, box);
  }

  function choose(next) {
    hold(next);
    const at = offered.findIndex((one) => one.box_id === box?.box_id);
    list.value = at < 0 ? "" : at;
    SIDES.forEach((side, at) => { numbers[at].value = box ? Math.round(box[side]) : ""; });
  }

  function typed() {
    const whole = numbers.every((input) => input.value !== "");
    hold(whole ? Object.fromEntries(SIDES.map((side, at) => [side, numbers[at].valueAsNumber])) : null);
    list.value = "";
  }

  function offer(more) {
    const others = more.filter((one) => !results.some((result) => result.box_id === one.box_id));
    offered = [...results, ...others];
    const name = (one, at) => `${at + 1}. ${one.object ?? one.name ?? "unnamed"}, ${whereIn(photo, one)}, ${Math.round(one.w)} × ${Math.round(one.h)}`;
    fill(list, el("option", { value: "" }, "Click, draw or choose one"), offered.map((one, at) => el("option", { value: at }, name(one, at))));
    fill(outlines, others.slice(0, OUTLINED).map((one) => drawnBox(one, photo, "proposed")));
    choose(box);
  }

  function pointOf(event) {
    const shown = layer.getBoundingClientRect();
    const within = (share) => Math.min(Math.max(share, 0), 1);
    return [photo.width * within((event.clientX - shown.x) / shown.width), photo.height * within((event.clientY - shown.y) / shown.height)];
  }

  /** Boxes lie inside one another. The surer, smaller and better centred one comes first, and another click takes the next. */
  function boxAt([x, y]) {
    const offCentre = (one) => Math.max(Math.abs(x - one.x - one.w / 2) / one.w, Math.abs(y - one.y - one.h / 2) / one.h) * 2;
    const cost = (one) => (0.3 + offCentre(one)) * (one.w * one.h) ** 0.25 * (1 + offered.indexOf(one) / 5);
    const around = offered.filter((one) => offCentre(one) <= 1).sort((a, b) => cost(a) - cost(b));
    const again = clicked && Math.hypot(x - clicked[0], y - clicked[1]) < SAME_PLACE * photo.width;
    return around[again ? (around.indexOf(box) + 1) % around.length : 0];
  }

  layer.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    drag = { from: pointOf(event), event, before: box, moved: false };
    layer.setPointerCapture(event.pointerId);
  });
  layer.addEventListener("pointermove", (event) => {
    show(hovered, !drag && boxAt(pointOf(event)));
    if (!drag) return;
    const spans = [event.clientX - drag.event.clientX, event.clientY - drag.event.clientY].map(Math.abs);
    drag.moved = Math.max(...spans) >= LEAST_LENGTH && Math.min(...spans) >= LEAST_WIDTH;
    const [[x0, y0], [x1, y1]] = [drag.from, pointOf(event)];
    choose(drag.moved ? { x: Math.min(x0, x1), y: Math.min(y0, y1), w: Math.abs(x1 - x0), h: Math.abs(y1 - y0) } : drag.before);
  });
  layer.addEventListener("pointerup", () => {
    if (drag && !drag.moved) choose(boxAt(drag.from));
    [clicked, drag] = [drag?.from, null];
    show(hovered, null);
  });
  layer.addEventListener("pointercancel", () => { drag = null; });
  layer.addEventListener("pointerleave", () => show(hovered, null));

  offer([]);
  Promise.resolve(proposals).then(offer, (error) => notify(`No boxes could be proposed, so draw one. ${error.message}`, true));
  const controls = [field("Box", list), el("div", { class: "sides" }, SIDES.map((side, at) => field(side, numbers[at])))];
  return { layer, controls, box: () => box && Object.fromEntries(SIDES.map((side) => [side, box[side]])) };
}

function whereIn({ width, height }, { x, y, w, h }) {
  const third = (share, names) => names[Math.min(Math.floor(3 * share), 2)];
  return [third((y + h / 2) / height, ["top", "", "bottom"]), third((x + w / 2) / width, ["left", "", "right"])].join(" ").trim() || "middle";
}
