// One of several photos, large, above the page. The arrow keys move among them.

import { button, el, fill } from "./dom.js";
import { icon } from "./icons.js";

export function openViewer(count, first, draw) {
  const [body, position] = [el("div", { class: "viewed" }), el("span", { role: "status" })];
  const control = (name, label, act) => button(icon(name), act, { class: "quiet", title: label, "aria-label": label });
  const close = control("wrong", "Close", () => dialog.close());
  let index = first;

  function move(step) {
    index = (index + step + count) % count;
    if (body.contains(document.activeElement)) close.focus();
    fill(body, draw(index));
    position.textContent = `${index + 1} of ${count}`;
  }

  const dialog = el("dialog", {
    class: "viewer",
    "aria-label": "Photo",
    onclose: () => dialog.remove(),
    onpointerdown: (event) => event.target === dialog && dialog.close(),
    onkeydown: (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step && !event.altKey && !event.target.closest("input, textarea, select")) move(step);
    },
  }, el("header", null, control("before", "Previous photo", () => move(-1)), position, control("after", "Next photo", () => move(1)), close), body);
  move(0);
  document.body.append(dialog);
  dialog.showModal();
  close.focus();
}
