// @ts-check
/** The plan editor, and approvals. */

import { act } from "./actions.js";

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

export function setUpReview() {
  document.addEventListener("submit", (event) => {
    if (event.target instanceof HTMLFormElement && event.target.hasAttribute("data-steps")) {
      event.preventDefault();
      act(event.target, { action: "resume", plan: editedPlan(event.target) });
    }
  });
}
