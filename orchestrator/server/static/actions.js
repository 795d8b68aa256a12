// @ts-check
/** Buttons and forms with `data-action`. Their other data and their fields are sent along. */

import { Refusal, post } from "./api.js";
import { currentSession } from "./chat.js";
import { addToDraft } from "./composer.js";
import { note, reason } from "./dom.js";

/** @type {WeakSet<HTMLElement>} */
const underWay = new WeakSet();

/**
 * Post to the session's `actions/NAME`. The reply may hold a `note` to show, a `draft`, or a `session` to open.
 * @param {HTMLElement} element @param {object} [more] sent too; its `action` stands in for the element's
 */
export async function act(element, more = {}) {
  if (underWay.has(element)) return;
  underWay.add(element);
  const fields = element instanceof HTMLFormElement ? Object.fromEntries(new FormData(element)) : {};
  const { action, ...body } = { action: "", ...element.dataset, ...fields, ...more };
  const path = `/api/sessions/${encodeURIComponent(currentSession())}/actions/${action}`;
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
