// Shows the view that the address names.

import { asked, visit } from "./address.js";
import { call } from "./api.js";
import { fill } from "./dom.js";
import { runsView } from "./runs.js";
import { searchView } from "./search.js";
import { failed, loading } from "./states.js";
import { storeView } from "./store.js";
import { teachView } from "./teach.js";

// A view has an `element`, `show(asked)` for each address, and perhaps `leave()`.
const VIEWS = { search: searchView, teach: teachView, runs: runsView, store: storeView };
const main = document.querySelector("main");
let current = null;

async function route() {
  const name = Object.hasOwn(VIEWS, asked().view) ? asked().view : "search";
  document.querySelector("dialog")?.close();
  document.title = `${asked().q ?? name[0].toUpperCase() + name.slice(1)} - Affordex`;
  if (current?.name !== name) {
    current?.view?.leave?.();
    const entered = (current = { name });
    for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.dataset.view === name ? "page" : null;
    fill(main, loading("Opening the store…"));
    try {
      const choices = await call("choices");
      if (current !== entered) return;
      entered.view = VIEWS[name](choices);
      fill(main, entered.view.element);
    } catch (error) {
      if (current !== entered) return;
      current = null;
      fill(main, failed(error, route));
    }
  }
  current?.view?.show(asked());
}

addEventListener("popstate", route);
addEventListener("visited", route);
addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href]:not([target])");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  visit(anchor.href);
});
route();
