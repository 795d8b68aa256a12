// @ts-check
/** Buttons and forms with `data-action`. Their other data and their fields are sent along. */

import { Refusal, post } from "./api.js";
import { currentSession } from "./chat.js";
import { addToDraft } from "./composer.js";
import { note, reason } from "./dom.js";

/** @type {WeakSet<HTMLElement>} */
const underWay = new WeakSet();

/** The plan in a review form, or null if nothing in it was changed. @param {HTMLElement} form */
function editedPlan(form) {
  let isChanged = false;
  const steps = [...form.querySelectorAll("[data-step]")].map((row) => {
    const step = JSON.parse(row.getAttribute("data-step") ?? "");
    const task = /** @type {HTMLTextAreaElement} */ (row.querySelector("textarea"));
    const worker = /** @type {HTMLSelectElement} */ (row.querySelector("select")).value;
    isChanged ||= task.value !== task.defaultValue || worker !== step.send_to;
    return { ...step, task: task.value, send_to: worker };
  });
  return isChanged ? steps : null;
}

/** @param {HTMLElement} element */
export async function act(element) {
  if (underWay.has(element)) return;
  underWay.add(element);
  const { action, key, verdict, turn, reading, hold, steps } = element.dataset;
  const fields = element instanceof HTMLFormElement ? Object.fromEntries(new FormData(element)) : {};
  const plan = steps === undefined ? undefined : editedPlan(element);
  const body = { name: action, key, verdict, turn, reading, hold: hold !== undefined, plan, ...fields };
  const path = `/api/sessions/${encodeURIComponent(currentSession())}/actions`;
  try {
    const outcome = await post(path, body).catch((error) => {
      const isEdited = error instanceof Refusal && error.code === "edited";
      if (!isEdited || !confirm(`${error.message} Undo all the same? A copy of your version is kept.`)) throw error;
      return post(path, { ...body, overwrite: true });
    });
    note(outcome.note ?? "");
    if (outcome.draft) addToDraft(outcome.draft);
    if (outcome.session) location.hash = outcome.session;
  } catch (error) {
    note(reason(error), true);
  } finally {
    underWay.delete(element);
  }
}
