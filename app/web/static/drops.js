// Takes what is dropped, pasted or chosen. One photo is asked about, and a folder or several are offered to a dataset.

import { fileFault, offerToAdd } from "./adding.js";
import { command } from "./commands.js";
import { button, el } from "./dom.js";
import { bring } from "./held.js";
import { notify } from "./notices.js";

export function acceptDrops() {
  const dragged = (over) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", over);
    if (event.type === "drop") takeDrop([...event.dataTransfer.items].filter((item) => item.kind === "file"));
  };
  addEventListener("dragover", dragged(true));
  addEventListener("dragleave", dragged(false));
  addEventListener("drop", dragged(false));
  addEventListener("paste", (event) => take([...event.clipboardData.files]));
}

/** `kind` is `photo`, to ask about one or add several, or else `photos` or `folder`, to add them. */
export function chooseFiles(kind) {
  const input = el("input", { type: "file", multiple: true, ...(kind === "folder" ? { webkitdirectory: true } : { accept: "image/*,.heic,.heif" }) });
  input.addEventListener("change", () => (kind === "photo" ? take([...input.files]) : offerToAdd([...input.files].map(named))));
  input.click();
}

export const addButtons = (kind) => el("span", { class: "buttons" },
  button("Add photos", () => chooseFiles("photos"), { class: kind }), button("Add a folder", () => chooseFiles("folder")));

export const gettingStarted = (dataset) => [
  "Drop photos or a folder here. Or run ", command("affordex build .", dataset), " in your folder of photos",
  !dataset && [", or ", command("affordex demo")], ".",
  addButtons("primary"),
];

const named = (file) => ({ file, name: file.webkitRelativePath || file.name });

function take(files) {
  if (files.length > 1) return offerToAdd(files.map(named));
  for (const file of files) fileFault(file) ? notify(`${fileFault(file)} Choose another photo.`, true) : bring(file);
}

async function takeDrop(items) {
  // The items are gone once the event has been handled.
  const [entries, files] = [items.map((item) => item.webkitGetAsEntry()), items.map((item) => item.getAsFile())];
  if (!entries.some((entry) => entry?.isDirectory)) return take(files.filter(Boolean));
  try {
    offerToAdd((await Promise.all(entries.map(filesUnder))).flat());
  } catch {
    notify("The browser could not read that folder. Try Add a folder, in the view Store.", true);
  }
}

async function filesUnder(entry) {
  const answer = (source, method) => new Promise((resolve, reject) => source[method](resolve, reject));
  if (entry.isFile) return [{ file: await answer(entry, "file"), name: entry.fullPath.slice(1) }];
  const [reader, found] = [entry.createReader(), []];
  for (let some; (some = await answer(reader, "readEntries")).length;) found.push(...await Promise.all(some.map(filesUnder)));
  return found.flat();
}
