// Calls the server. A failure is an Error whose message is fit to show.

import { queryString } from "./address.js";

const UNREACHABLE = "The server does not answer. Check that `affordex serve` is still running.";

/** An error is `final` if the same request would only be refused again. */
export async function request(address, options) {
  const response = await fetch(address, options).catch(() => null);
  if (!response) throw new Error(UNREACHABLE);
  if (response.ok) return response;
  const detail = (await response.json().catch(() => null))?.detail ?? `The server answered with the status ${response.status}.`;
  throw Object.assign(new Error(detail), { final: response.status < 500 });
}

export async function call(path, values = {}, { method = "GET", file, json, signal } = {}) {
  // A file that has gone since it was chosen would otherwise look like a server that has.
  const content = await file?.arrayBuffer().catch(() => {
    throw Object.assign(new Error(`${file.name} cannot be read any more. Choose it again.`), { final: true });
  });
  const type = file ? "application/octet-stream" : "application/json";
  const body = file || json ? { body: content ?? JSON.stringify(json), headers: { "content-type": type } } : {};
  const response = await request(`api/${path}${queryString(values)}`, { method, signal, ...body });
  return response.json().catch(() => { throw new Error(UNREACHABLE); });
}

export const imageAddress = (photo, size = "small") => `api/images/${photo.image_id}?size=${size}`;
