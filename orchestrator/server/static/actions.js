// @ts-check
/** Buttons and forms with `data-action`. Their other data and their fields are sent along. */

import { Refusal, post } from "./api.js";
import { scrollToEnd } from "./chat.js";
import { addToDraft, reviewsPlans } from "./composer.js";
import { confirmed, currentSession, note, reason } from "./dom.js";
import { refreshCatalogue, refreshSessions } from "./side.js";

/** @type {WeakSet<HTMLElement>} */
const underWay = new WeakSet();

/** @param {string} path @param {object} body */
async function postOrAsk(path, body) {
  try {
    return await post(path, body);
  } catch (error) {
    if (!(error instanceof Refusal && error.code === "edited")) throw error;
    if (!(await confirmed(`${error.message} If you go on, a copy of your version is kept.`, "Undo anyway"))) throw error;
    return post(path, { ...body, overwrite: true });
  }
}

/**
 * Post to the session's `actions/NAME`. The reply may hold a `note` to show, a `draft`, or a `session` to open.
 * @param {HTMLElement} element
 */
async function act(element) {
  if (underWay.has(element)) return;
  underWay.add(element);
  const session = currentSession();
  const fields = element instanceof HTMLFormElement ? Object.fromEntries(new FormData(element)) : {};
  const { action, ...data } = element.dataset;
  try {
    const path = `/api/sessions/${encodeURIComponent(session)}/actions/${action}`;
    const outcome = await postOrAsk(path, { ...data, ...fields, confirms: reviewsPlans() });
    note(outcome.note ?? "", false, outcome.session ?? session);
    if (element instanceof HTMLFormElement) element.reset();
    if (outcome.draft) addToDraft(outcome.draft, session);
    if (outcome.session && session === currentSession()) {
      location.hash = outcome.session;
      scrollToEnd();
    }
    Promise.allSettled([refreshSessions(), action === "undo" && refreshCatalogue()]);
  } catch (error) {
    note(reason(error), true, session);
  } finally {
    underWay.delete(element);
  }
}

export function setUpActions() {
  document.addEventListener("click", (event) => {
    const button = /** @type {Element} */ (event.target).closest("button");
    // The second half of a double click may land on a button that has only just appeared.
    if (button?.dataset.action && event.detail < 2) act(button);
  });
  document.addEventListener("submit", (event) => {
    if (event.target instanceof HTMLFormElement && event.target.dataset.action) {
      event.preventDefault();
      act(event.target);
    }
  });
}
