// A list of photos that grows as it is read, and opens them in the viewer. The address holds how far, and which.

import { amend, asked, closeItem, openItem, restoreScroll } from "./address.js";
import { button, el } from "./dom.js";
import { notify } from "./notices.js";
import { loader } from "./states.js";
import { closeViewer, showInViewer } from "./viewer.js";
import { number } from "./words.js";

const LARGEST_STEP = 192;

/**
 * A source has a `key`, a text for `waiting`, and:
 * - `fetch(count, signal, before)`: a page of `items` with ids, whether there are `more`, and perhaps their `total`
 * - `draw(page, opens)`, where `opens(item, content, label)` makes the button that opens an item
 * - `view(item)`: its `element` in the viewer, and perhaps `update(item)`
 * - perhaps `alone(id)`, for an item that the address names and the list lacks.
 */
export function listing(first) {
  const element = el("div");
  const load = loader(element);
  let [source, page, count, viewed] = [null, null, first, null];

  function show(next) {
    const wanted = Math.max(first, Math.floor(Number(asked().shown)) || 0);
    if (next.key === source?.key) return page && (wanted > count ? read(wanted) : settle());
    closeViewer();
    [source, page, count, viewed] = [next, null, wanted, null];
    read(wanted);
  }

  function read(size) {
    const draw = (answer) => {
      [page, count] = [answer, size];
      viewed?.update?.(page.items[indexOf(viewed.id)]);
      return [source.draw(page, opens), page.more && button("Show more", showMore, { class: "more" })];
    };
    return load(page ? null : source.waiting, (signal) => source.fetch(size, signal, page), draw, settle);
  }

  const readMore = () => read(count + Math.min(count, LARGEST_STEP));
  const indexOf = (id) => page.items.findIndex((item) => item.id === id);
  const opens = (item, content, label) =>
    button(content, () => openItem(item.id), { class: "opens", "aria-label": label, "data-item": item.id, "data-key": `${item.id} ${label}` });
  const focusOn = (id, options) => [...element.querySelectorAll(".opens")].find((one) => one.dataset.item === id)?.focus(options);

  async function showMore() {
    const had = page.items.length;
    await readMore();
    focusOn(page?.items[had]?.id, { preventScroll: true });
  }

  async function move(step) {
    const from = viewed;
    while (step > 0 && page.more && indexOf(from.id) === page.items.length - 1) {
      const before = page;
      await readMore();
      if (viewed !== from || page === before) return;
    }
    amend({ open: page.items[indexOf(from.id) + step]?.id ?? from.id });
    settle();
  }

  /** Brings the address and the viewer into line with the list. */
  async function settle() {
    if (!element.isConnected) return;
    amend({ shown: count > first ? count : null });
    restoreScroll();
    const id = asked().open;
    if (!id) {
      focusOn(viewed?.id);
      viewed = null;
      return;
    }
    if (viewed?.id !== id) {
      const item = page.items[indexOf(id)] ?? await source.alone?.(id).catch(() => null);
      if (asked().open !== id || !page) return;
      if (!item) {
        notify("The photo that the address names is no longer in this list.", true);
        return closeItem();
      }
      viewed = { id, ...source.view(item) };
    }
    const [at, listed] = [indexOf(id), page.items.length];
    const position = at < 0 ? "Not in this list" : `${number(at + 1)} of ${number(page.total ?? listed)}${page.more && !page.total ? " or more" : ""}`;
    showInViewer(viewed.element, position, { [-1]: at > 0 ? () => move(-1) : null, 1: at + 1 < listed || page.more ? () => move(1) : null });
  }

  return {
    element,
    show,
    /** Fetches the list again, without taking it away meanwhile. */
    refresh: () => source && read(count),
    /** The next `show` starts over, even with the same key. */
    forget: () => { source &&= { ...source, key: null }; },
    indexOf: (id) => (page ? indexOf(id) : -1),
  };
}
