// Shows the view that the address names, and tells it when the store changes.

import { asked, link, visit } from "./address.js";
import { checkChoices, refreshChoices } from "./choices.js";
import { fill } from "./dom.js";
import { acceptDrops } from "./drops.js";
import { runsView } from "./runs.js";
import { searchView } from "./search.js";
import { failed, loading } from "./states.js";
import { storeView } from "./store.js";
import { teachView } from "./teach.js";
import { closeViewer } from "./viewer.js";

// A view has an `element`, `show(asked)` for each address, and perhaps `storeChanged()` and `leave()`.
const VIEWS = { search: searchView, teach: teachView, runs: runsView, store: storeView };
const CHECK_MS = 3000;
const stage = document.getElementById("view");
let current = null;

async function route() {
  const { view, q, dataset, open } = asked();
  const name = Object.hasOwn(VIEWS, view) ? view : "search";
  if (!open || current?.name !== name) closeViewer();
  document.title = `${q ?? name[0].toUpperCase() + name.slice(1)} - Affordex`;
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.dataset.view === name ? "page" : null;
    tab.href = link({ view: tab.dataset.view === "search" ? null : tab.dataset.view, dataset });
  }
  if (current?.name !== name) {
    current?.view?.leave?.();
    const entered = (current = { name });
    fill(stage, loading("Opening the store…"));
    try {
      await refreshChoices();
      if (current !== entered) return;
      entered.view = VIEWS[name]();
      fill(stage, entered.view.element);
    } catch (error) {
      if (current !== entered) return;
      current = null;
      fill(stage, failed(error, route));
    }
  }
  current?.view?.show(asked());
}

async function followStore() {
  if (current?.view?.storeChanged && !document.hidden) await checkChoices();
  setTimeout(followStore, CHECK_MS);
}

addEventListener("visited", route);
addEventListener("store-changed", () => current?.view?.storeChanged?.());
addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href]:not([target])");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  visit(anchor.href);
});
acceptDrops();
route();
followStore();
