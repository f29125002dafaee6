// The form that names a boxed tool and says what it is for.

import { el, field, fill } from "./dom.js";
import { notify } from "./notices.js";
import { message } from "./states.js";
import { counted } from "./words.js";

export function lessonForm(picker, task, send, afterTeaching) {
  const tool = el("input", { required: true, maxlength: 500, autocomplete: "off", placeholder: "such as: box cutter" });
  const purposes = el("textarea", { rows: 2, placeholder: task ? `such as: ${task}` : "such as: open a parcel" });
  const [submit, problem] = [el("button", { class: "primary" }, "Teach"), el("p", { class: "problem", role: "alert" })];

  async function onsubmit(event) {
    event.preventDefault();
    fill(problem, !picker.box() && "Choose a box first: click the tool in the photo, or drag around it.");
    if (!picker.box() || submit.ariaDisabled) return;
    [submit.ariaDisabled, submit.textContent] = [true, "Teaching…"];
    try {
      const purpose = purposes.value.split("\n").map((line) => line.trim());
      const taught = await send({ tool: tool.value, purpose, ...picker.box() });
      if (submit.isConnected) afterTeaching(taught);
      notify(`Taught “${taught.tool}”, which now has ${counted(taught.examples, "example")}. Searches use it from now on.`);
    } catch (error) {
      fill(problem, message(error.message));
    }
    [submit.ariaDisabled, submit.textContent] = [null, "Teach"];
  }

  return el("form", { class: "lesson", onsubmit },
    el("p", { class: "hint" }, "Click the tool, again for another box, or drag around it."),
    picker.controls, field("Name", tool), field("What it is for, one purpose a line", purposes), problem, submit);
}
