// Records a spoken task until a pause or a second click, and has the server write it down.

import { call } from "./api.js";
import { closeDevice, openDevice } from "./devices.js";
import { button, fill } from "./dom.js";
import { icon } from "./icons.js";
import { notify } from "./notices.js";

const [LONGEST_MS, PAUSE_MS, SPEECH_LEVEL] = [15000, 1200, 0.04];

/** `listen` is called as a recording starts, and returns what is to get its words. `status` shows how far it is. */
export function microphoneButton(listen, status, signal) {
  const label = "Say the task";
  const control = button(icon("microphone"), toggle, { class: "quiet microphone", title: label, "aria-label": label, "aria-pressed": false });
  let [recorder, busy] = [null, false];
  signal.addEventListener("abort", () => recorder?.stop());

  async function toggle() {
    if (busy) return recorder?.stop();
    busy = true;
    try {
      const heard = listen();
      const file = await record(await openDevice("microphone", { audio: true }));
      if (signal.aborted) return;
      fill(status, "Writing down what you said…");
      heard(await call("speech", {}, { method: "POST", file, signal }));
    } catch (error) {
      if (!signal.aborted) notify(error.message, true);
    } finally {
      busy = false;
      fill(status);
    }
  }

  async function record(stream) {
    recorder = new MediaRecorder(stream);
    const recorded = new Promise((resolve) => { recorder.ondataavailable = (event) => resolve(event.data); });
    recorder.start();
    control.ariaPressed = true;
    fill(status, "Listening. Say the task, then pause or click again.");
    const stopWatching = watchForPause(stream, () => recorder.stop());
    const file = await recorded;
    stopWatching();
    closeDevice(stream);
    [recorder, control.ariaPressed] = [null, false];
    return file;
  }

  return control;
}

function watchForPause(stream, paused) {
  const context = new AudioContext();
  const [analyser, samples, started] = [new AnalyserNode(context, { fftSize: 4096 }), new Float32Array(4096), performance.now()];
  context.createMediaStreamSource(stream).connect(analyser);
  let spoke = Infinity;
  const timer = setInterval(() => {
    const now = performance.now();
    analyser.getFloatTimeDomainData(samples);
    if (samples.some((sample) => Math.abs(sample) > SPEECH_LEVEL)) spoke = now;
    if (now - spoke > PAUSE_MS || now - started > LONGEST_MS) paused();
  }, 80);
  return () => { clearInterval(timer); context.close(); };
}
