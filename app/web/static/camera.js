// The webcam's picture, with the latest answer drawn on it. One frame is on its way at a time.

import { nothingSuits } from "./answer.js";
import { closeDevice, openDevice } from "./devices.js";
import { button, el, fill } from "./dom.js";
import { picture } from "./picture.js";
import { resultBoxes, resultRows } from "./results.js";
import { failed, loading } from "./states.js";

const REST_MS = 200;
const ENDED = "The webcam has stopped: it was unplugged, or another program or the browser took it away.";

export function liveView(keepFrame) {
  const video = Object.assign(el("video", { autoplay: true, playsinline: true }), { muted: true });
  const [stage, answer, layer] = [el("div", { class: "stage" }), el("div"), el("span", { class: "layer" })];
  const keep = button("Hold this frame, to teach from it", async () => keepFrame(await frame()), { class: "primary" });
  const element = el("div", { class: "workbench" }, stage, el("aside", null, el("h2", null, "Webcam"), answer, keep));
  let [stream, look, stopped, underWay] = [null, null, false, null];
  const isLive = () => Boolean(stream?.active);

  async function frame() {
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
    canvas.getContext("2d").drawImage(video, 0, 0);
    return new File([await canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 })], "webcam.jpg");
  }

  async function answerOnce() {
    const asking = look;
    const outcome = await frame().then(asking).catch((error) => error);
    if (asking !== look || !isLive()) return;
    if (outcome instanceof Error) {
      ask(null);
      return fill(answer, failed(outcome, () => ask(asking)));
    }
    const [item] = outcome.found.photos;
    const boxes = item ? resultBoxes(item) : [];
    fill(layer, boxes.toReversed());
    fill(answer, outcome.found.outcome !== "found" && nothingSuits(outcome.found), item && resultRows(item, null, boxes));
  }

  /** Without a picture there is nothing to answer about, or to hold. */
  function showStage(content, hasPicture) {
    fill(stage, content);
    answer.hidden = keep.hidden = !hasPicture;
  }

  async function run() {
    showStage(loading("Waiting for the webcam. Allow it if the browser asks."));
    try {
      stream = await openDevice("webcam", { video: { width: { ideal: 1280 }, facingMode: "environment" } });
      if (stopped) return;
      video.srcObject = stream;
      await video.play();
      showStage(picture({ width: video.videoWidth, height: video.videoHeight }, video, layer), true);
      ask(look);
      while (isLive()) {
        // The loop does not wait for an answer, so it sees the webcam end however slow the server is.
        if (look && !document.hidden) underWay ??= answerOnce().finally(() => { underWay = null; });
        await new Promise((resolve) => setTimeout(resolve, REST_MS));
      }
      throw new Error(ENDED);
    } catch (error) {
      showStage(failed(error, run));
    } finally {
      closeDevice(stream);
    }
  }

  /** `next` sends a frame to the server. Without it, the picture only shows. */
  function ask(next) {
    look = next;
    fill(layer);
    fill(answer, next ? loading("Looking…") : el("p", { class: "hint" }, "Type or say a task, and its answer follows the picture."));
  }

  run();
  return { element, ask, stop: () => { stopped = true; closeDevice(stream); } };
}
