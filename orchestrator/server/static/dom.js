// @ts-check
/** Put the server's HTML into the page, and tell the user things. The server has escaped all text in it. */

import { Refusal } from "./api.js";

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();
/** @type {WeakSet<Element>} */
const openAtFirst = new WeakSet();
/** @type {Map<string, {text: string, isError: boolean}>} by session */
const notes = new Map();

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

export const currentSession = () => location.hash.slice(1);

/** Not on a touch screen, where the keyboard would cover the answer. */
export function focusInput() {
  if (!matchMedia("(pointer: coarse)").matches) byId("input").focus();
}

/**
 * What the user has opened, closed, sorted or begun to edit outlasts the change, and so does the focus.
 * @param {Element} region @param {string} html
 */
export function fill(region, html) {
  if (shown.get(region) === html) return;
  shown.set(region, html);
  const folds = () => [.../** @type {NodeListOf<HTMLDetailsElement>} */ (region.querySelectorAll("details[id]"))];
  const toggled = folds().filter((fold) => fold.open !== openAtFirst.has(fold));
  const inUse = [...region.querySelectorAll("[data-in-use]")];
  const focused = region.contains(document.activeElement) ? document.activeElement : null;

  region.innerHTML = html;
  folds().forEach((fold) => fold.open && openAtFirst.add(fold));
  toggled.forEach((fold) => document.getElementById(fold.id)?.toggleAttribute("open", fold.open));
  inUse.forEach((element) => document.getElementById(element.id)?.replaceWith(element));
  if (focused instanceof HTMLElement) {
    (focused.isConnected ? focused : document.getElementById(focused.id))?.focus({ preventScroll: true });
  }
  region.dispatchEvent(new Event("filled", { bubbles: true }));
}

/** @param {Record<string, string>} regions by the id of their element */
export function fillAll(regions) {
  Object.entries(regions).forEach(([id, html]) => fill(byId(id), html));
}

/**
 * It is shown only in the session that it is about.
 * @param {string} text nothing hides the note @param {boolean} [isError] @param {string} [session]
 */
export function note(text, isError = false, session = currentSession()) {
  notes.set(session, { text, isError });
  showNote();
}

export function showNote() {
  const { text, isError } = notes.get(currentSession()) ?? { text: "", isError: false };
  byId("notice").hidden = !text;
  byId("notice").classList.toggle("bad", isError);
  byId("note").textContent = text;
}

/** @param {unknown} error */
export function reason(error) {
  return error instanceof Refusal ? error.message : "The server cannot be reached. Is it still running?";
}

/** Ask before something that is hard to take back. @param {string} question @param {string} yes the button's label */
export function confirmed(question, yes) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("question"));
  byId("question-text").textContent = question;
  byId("question-yes").textContent = yes;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
