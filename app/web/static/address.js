// The address holds all that is asked and open, so that any view can be reloaded, shared and gone back to.

// A report is one file, so it uses the fragment.
const PART = document.getElementById("report") ? "hash" : "search";

export const asked = () => Object.fromEntries(new URLSearchParams(location[PART].slice(1)));

/** Leaves out what is empty, and repeats a name for each item of a list. */
export function queryString(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  const text = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
  return text && `?${text}`;
}

export const link = (values) => `./${queryString(values)}`;

const changedAddress = (changes) => Object.assign(new URL(location), { [PART]: queryString({ ...asked(), ...changes }).slice(1) }).href;

export function visit(address, state = null) {
  saveScroll();
  if (new URL(address, location).href !== location.href) history.pushState(state, "", address);
  scrollToRestore = null;
  dispatchEvent(new Event("visited"));
}

/** Goes to another list, from its start. */
export const go = (changes) => visit(changedAddress({ open: null, shown: null, ...changes }));

/** Corrects the present address. Nothing is drawn again, and Back does not undo it. */
export const amend = (changes) => history.replaceState(history.state, "", changedAddress(changes));

export const openItem = (open) => visit(changedAddress({ open }), { opened: true });

/** Closing is going back, unless the address came from elsewhere with its photo open. */
export function closeItem() {
  if (history.state?.opened) return history.back();
  amend({ open: null });
  dispatchEvent(new Event("visited"));
}

// The browser would restore the scroll position before the list is there.
history.scrollRestoration = "manual";
const scrollers = () => [document.scrollingElement, ...document.querySelectorAll("[data-scrolls]")];
let scrollToRestore = history.state?.scroll;

function saveScroll() {
  if (!scrollToRestore) history.replaceState({ ...history.state, scroll: scrollers().map((one) => one.scrollTop) }, "");
}

export function restoreScroll() {
  scrollToRestore?.forEach((top, place) => scrollers()[place]?.scrollTo({ top }));
  scrollToRestore = null;
}

addEventListener("scrollend", saveScroll, { capture: true });
addEventListener("popstate", () => {
  scrollToRestore = history.state?.scroll;
  dispatchEvent(new Event("visited"));
});
