// @ts-check
/** The input. Each session has its own draft, which keeps its key until it is sent, so that it cannot run twice. */

import { post } from "./api.js";
import { scrollToEnd } from "./chat.js";
import { byId, currentSession, note, reason } from "./dom.js";

/** @typedef {{text: string, key: string}} Draft */

const input = /** @type {HTMLTextAreaElement} */ (byId("input"));
const confirms = /** @type {HTMLInputElement} */ (byId("confirms"));
/** @type {Set<string>} the sessions to which a message is on its way */
const sending = new Set();

export const reviewsPlans = () => confirms.checked;

/** @param {string} text @returns {Draft} */
const newDraft = (text) => ({ text, key: crypto.getRandomValues(new Uint32Array(4)).join("-") });

/** @param {string} session @returns {Draft} */
const draftOf = (session) => JSON.parse(sessionStorage.getItem(`draft-${session}`) ?? "null") ?? newDraft("");

/** @param {string} session @param {string} text */
function setDraft(session, text) {
  sessionStorage.setItem(`draft-${session}`, JSON.stringify(newDraft(text)));
  if (session === currentSession()) showDraft();
}

export function showDraft() {
  const { text } = draftOf(currentSession());
  if (input.value !== text) input.value = text;
}

/** Put text before whatever is being typed. @param {string} text @param {string} session */
export function addToDraft(text, session) {
  setDraft(session, [text, draftOf(session).text].filter(Boolean).join("\n"));
  input.focus();
}

/**
 * @param {Draft} draft @param {boolean} steers whether a running turn is to get it
 * @returns {Promise<string | undefined>} the session that took it
 */
async function send(draft, steers) {
  const from = currentSession();
  if (!draft.text.trim() || sending.has(from)) return;
  sending.add(from);
  try {
    const { session } = await post("/api/messages", { ...draft, steers, confirms: confirms.checked, session: from });
    note("", false, from);
    if (from === currentSession()) {
      location.hash = session;
      scrollToEnd();
    }
    return session;
  } catch (error) {
    note(reason(error), true, from);
  } finally {
    sending.delete(from);
  }
}

/** What was typed while it was on its way goes on to the session that took it. @param {boolean} steers */
async function sendDraft(steers) {
  const from = currentSession();
  const draft = draftOf(from);
  const session = await send(draft, steers);
  if (!session) return;
  const { text } = draftOf(from);
  setDraft(from, "");
  setDraft(session, text.startsWith(draft.text) ? text.slice(draft.text.length) : text);
}

export function setUpComposer() {
  confirms.checked = localStorage.getItem("confirms") === "true";
  confirms.addEventListener("change", () => localStorage.setItem("confirms", String(confirms.checked)));
  input.addEventListener("input", () => setDraft(currentSession(), input.value));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      sendDraft(true);
    }
  });
  byId("composer").addEventListener("submit", (event) => {
    event.preventDefault();
    input.focus();
    sendDraft(event.submitter?.getAttribute("value") !== "wait");
  });
  byId("welcome").addEventListener("click", ({ target }) => {
    const suggestion = /** @type {Element} */ (target).closest("[data-suggestion]");
    if (suggestion) send(newDraft(suggestion.textContent ?? ""), false);
  });
  byId("dismiss").addEventListener("click", () => {
    note("");
    input.focus();
  });
}
