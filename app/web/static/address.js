// The address holds all that is asked, so that any view can be reloaded, shared and gone back to.

export const asked = () => Object.fromEntries(new URLSearchParams(location.search));

/** Leaves out what is empty, and repeats a name for each item of a list. */
export function queryString(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  const text = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
  return text && `?${text}`;
}

export const link = (values) => `./${queryString(values)}`;

export function visit(address) {
  if (new URL(address, location).href !== location.href) history.pushState(null, "", address);
  dispatchEvent(new Event("visited"));
}

export const go = (changes) => visit(link({ ...asked(), ...changes }));
