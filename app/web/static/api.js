// Calls the server. A failure is an Error whose message is fit to show.

import { queryString } from "./address.js";

const UNREACHABLE = "The server does not answer. Check that `affordex serve` is still running.";

export async function call(path, values = {}, { method = "GET", file, json, signal } = {}) {
  const type = file ? "application/octet-stream" : "application/json";
  const body = file || json ? { body: file ?? JSON.stringify(json), headers: { "content-type": type } } : {};
  const response = await fetch(`api/${path}${queryString(values)}`, { method, signal, ...body }).catch(() => null);
  if (!response) throw new Error(UNREACHABLE);
  const answer = await response.json().catch(() => null);
  if (!response.ok) throw new Error(answer?.detail ?? `The server answered with the status ${response.status}.`);
  return answer;
}

export const imageAddress = (photo, size = "small") => `api/images/${photo.image_id}?size=${size}`;
