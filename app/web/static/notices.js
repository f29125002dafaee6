// A short message at the foot of the window, above an open photo too.

import { message } from "./commands.js";
import { el } from "./dom.js";

export function notify(text, isError = false) {
  document.querySelector(".notice")?.remove();
  const notice = el("div", { class: isError ? "notice failed" : "notice", role: "alert" }, message(text));
  (document.querySelector("dialog[open]") ?? document.body).append(notice);
  setTimeout(() => notice.remove(), isError ? 12000 : 6000);
}
