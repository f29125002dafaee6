// Asks about a photo that is in no dataset: a file, or what the webcam sees.

import { go } from "./address.js";
import { offerToAdd } from "./adding.js";
import { call } from "./api.js";
import { liveView } from "./camera.js";
import { button, el, fill } from "./dom.js";
import { WEBCAM, bring, held } from "./held.js";
import { notify } from "./notices.js";
import { loader } from "./states.js";
import { workbench } from "./workbench.js";

const LOOKING = "Looking at the photo… The first one loads the detector, and takes longer.";

export function broughtArea() {
  const [heading, area] = [el("div", { class: "summary" }), el("div", { class: "brought" })];
  const load = loader(area);
  let [shown, live] = [null, null];

  function show({ q, model, min_score, near_misses }, key) {
    const [query, thing] = [{ q, model, min_score, near_misses }, held.get(key)];
    if (shown === (shown = JSON.stringify([query, key]))) return;
    const look = (file, signal) => call("look", { ...query, name: file.name }, { method: "POST", file, signal });
    const back = button("Back to the dataset", () => go({ brought: null }));
    if (thing === WEBCAM) {
      live ??= liveView(bring);
      fill(heading, el("p", null, "Asking about the webcam. No frame is kept."), back);
      return load(null, async () => live.ask(q && look), () => live?.element);
    }
    stopWebcam();
    fill(heading, el("p", null, "Asking about your photo. It is kept only if you teach from it or add it."),
      el("div", { class: "buttons" }, button("Add to a dataset", () => offerToAdd([{ file: thing, name: thing.name }])), back));
    const itemOf = ({ photo, found }) => ({ photo, found, results: found?.photos[0]?.results ?? [] });
    load(LOOKING, (signal) => look(thing, signal), (seen) => {
      const again = () => look(thing).then((next) => bench.update(itemOf(next)), (error) => notify(error.message, true));
      const bench = workbench(itemOf(seen), { task: q, source: seen.picture, file: thing, key, proposals: seen.proposals, taught: again, corrected: again });
      return bench.element;
    });
  }

  function stopWebcam() {
    live?.stop();
    live = null;
  }

  const forget = () => { shown = null; };
  return { element: el("div", null, heading, area), show, forget, leave: () => { forget(); stopWebcam(); } };
}
