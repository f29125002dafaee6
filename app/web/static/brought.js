// Asks about a photo that is in no dataset: a file, or what the webcam sees.

import { call } from "./api.js";
import { liveView } from "./camera.js";
import { button, el, fill } from "./dom.js";
import { notify } from "./notices.js";
import { loader } from "./states.js";
import { workbench } from "./workbench.js";

/** `changed` is called when a photo or the webcam comes or goes, and is to call `show` while one is `active`. */
export function broughtArea(choices, afterTeaching, changed) {
  const [heading, area] = [el("div", { class: "summary" }), el("div", { class: "brought" })];
  const load = loader(area);
  let [file, live] = [null, null];

  function become(nextFile, nextLive) {
    live?.stop();
    [file, live] = [nextFile, nextLive];
    changed();
  }

  function take(given) {
    if (given.size <= choices.max_upload) return become(given, null);
    notify(`${given.name} is past the limit of ${choices.max_upload / 1e6} MB. Choose a smaller file.`, true);
  }

  function show({ q, model, min_score, near_misses }) {
    const look = (sent, signal) => call("look", { q, model, min_score, near_misses, name: sent.name }, { method: "POST", file: sent, signal });
    fill(heading,
      el("p", null, live ? "Asking about the webcam. No frame is kept." : "Asking about your photo. It is kept only if you teach from it."),
      button("Back to the dataset", () => become(null, null)));
    if (live) return load(null, async () => live.ask(q && look), () => live.element);
    const sent = file;
    load("Looking at the photo… The first one loads the detector, and takes longer.", (signal) => look(sent, signal),
      ({ photo, picture, proposals, found }) => workbench(
        { photo, results: found?.photos[0]?.results ?? [] },
        { task: found?.task, found, choices, model, afterTeaching, source: picture, file: sent, proposals }));
  }

  return {
    element: el("div", null, heading, area),
    active: () => Boolean(file || live),
    toggleCamera: () => become(null, live ? null : liveView(take)),
    leave: () => live?.stop(),
    show,
    take,
  };
}
