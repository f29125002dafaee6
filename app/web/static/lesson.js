// The form that names a boxed tool and says what it is for.

import { asked } from "./address.js";
import { checkChoices } from "./choices.js";
import { message } from "./commands.js";
import { el, field, fill } from "./dom.js";
import { notify } from "./notices.js";
import { PLAIN_SEARCH, counted, searchedAs } from "./words.js";

// One tool is taught from several photos, so what was typed goes along to the next.
const draft = { tool: "", purposes: "", taught: false };

export function lessonForm(picker, task, send, afterTeaching) {
  const tool = el("input", { required: true, maxlength: 500, autocomplete: "off", placeholder: "such as: box cutter", value: draft.tool, "data-key": "tool" });
  const purposes = el("textarea", { rows: 2, placeholder: `such as: ${task ?? "open a parcel"}`, "data-key": "purposes" }, draft.purposes);
  const [submit, problem] = [el("button", { class: "primary", "data-key": "teach" }, "Teach"), el("p", { class: "problem", role: "alert" })];

  function oninput({ target }) {
    // Another name after a lesson is another tool, which has other purposes.
    if (target === tool && draft.taught) purposes.value = "";
    Object.assign(draft, { tool: tool.value, purposes: purposes.value, taught: false });
  }

  async function onsubmit(event) {
    event.preventDefault();
    fill(problem, !picker.box() && "Choose a box first: click the tool in the photo, or drag around it.");
    if (!picker.box() || submit.ariaDisabled) return;
    [submit.ariaDisabled, submit.textContent] = [true, "Teaching…"];
    const lesson = { tool: tool.value, purpose: purposes.value.split("\n").map((line) => line.trim()), ...picker.box() };
    try {
      const taught = await send(lesson);
      draft.taught = draft.tool === lesson.tool;
      notify(`Taught “${taught.tool}”, which now has ${counted(taught.examples, "example")}. ${usedBy(searchedAs(taught.model))}`);
      checkChoices();
      afterTeaching();
    } catch (error) {
      if (submit.isConnected) fill(problem, message(error.message));
      else notify(`“${lesson.tool}” was not taught. ${error.message}`, true);
    }
    [submit.ariaDisabled, submit.textContent] = [null, "Teach"];
  }

  return el("form", { class: "lesson", onsubmit, oninput }, field("Name", tool), field("What it is for, one purpose a line", purposes), problem, submit);
}

function usedBy(model) {
  if (model) return `Searches with the model ${model} use it from now on.`;
  const chosen = searchedAs(asked().model);
  return chosen ? `Searches with ${PLAIN_SEARCH} use it, and those with ${chosen} do not.` : "Searches use it from now on.";
}
