// The store's name, datasets, models and runs, as the server last gave them.

import { asked } from "./address.js";
import { call } from "./api.js";

export const choices = {};

/** Sends the event `store-changed` if they are no longer the same. */
export async function refreshChoices() {
  const [fresh, known] = [await call("choices"), "store" in choices];
  if (JSON.stringify(fresh) === JSON.stringify(choices)) return;
  Object.assign(choices, fresh);
  if (known) dispatchEvent(new Event("store-changed"));
}

/** For what goes on whether or not the server answers. */
export const checkChoices = () => refreshChoices().catch(() => {});

export const chosenDataset = () => asked().dataset ?? choices.datasets[0]?.name;
