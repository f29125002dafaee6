import { svg } from "./dom.js";

const PATHS = {
  search: "M4 10.5a6.5 6.5 0 1 0 13 0 6.5 6.5 0 1 0-13 0m11.3 4.8L20 20",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
  photo: "M3.5 5h17v14h-17zm0 11L9 11l4 4 3-2.5 4.5 3.5M15.5 8.5v.01",
  camera: "M3 7h12v10H3zm12 4 6-3.5v9L15 13",
  right: "m5 12.5 4.5 4.5L19 7.5",
  wrong: "M6.5 6.5l11 11m0-11-11 11",
  before: "m14.5 6-6 6 6 6",
  after: "m9.5 6 6 6-6 6",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
