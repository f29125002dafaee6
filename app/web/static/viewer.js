// One of a list's photos, large, above the page. The arrow keys move among them.

import { closeItem } from "./address.js";
import { button, el, fill, keepingFocus } from "./dom.js";
import { icon } from "./icons.js";

let viewer = null;

/** `moves` has a function for the step -1 and for 1, where there is a photo that way. */
export function showInViewer(content, position, moves) {
  viewer ??= newViewer();
  viewer.show(content, position, moves);
}

export function closeViewer() {
  viewer?.remove();
  viewer = null;
}

function newViewer() {
  const [body, status] = [el("div", { class: "viewed" }), el("span", { role: "status" })];
  const control = (name, label, act) => button(icon(name), act, { class: "quiet", title: label, "aria-label": label });
  const close = control("wrong", "Close", () => dialog.close());
  const [before, after] = [control("before", "Previous photo", () => moves[-1]?.()), control("after", "Next photo", () => moves[1]?.())];
  let [moves, removed] = [{}, false];

  const dialog = el("dialog", {
    class: "viewer",
    "aria-label": "Photo",
    onclose: () => removed || closeItem(),
    onpointerdown: (event) => event.target === dialog && dialog.close(),
    onkeydown: (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step && !event.altKey && !event.target.closest("input, textarea, select")) moves[step]?.();
    },
  }, el("header", null, before, status, after, close), body);
  document.body.append(dialog);
  dialog.showModal();
  close.focus();

  return {
    show(content, position, possible) {
      moves = possible;
      [status.textContent, before.ariaDisabled, after.ariaDisabled] = [position, !moves[-1], !moves[1]];
      if (body.firstChild !== content) keepingFocus(body, () => fill(body, content));
      if (!dialog.contains(document.activeElement)) close.focus();
    },
    remove() {
      removed = true;
      document.body.append(...dialog.querySelectorAll(".notice"));
      dialog.close();
      dialog.remove();
    },
  };
}
