// @ts-check
/** Put the server's HTML into the page, and tell the user things. The server has escaped all text in it. */

import { Refusal } from "./api.js";
import { makeSortable } from "./tables.js";

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** What the user has opened, and where the focus is, outlast the change. @param {Element} region @param {string} html */
export function fill(region, html) {
  if (shown.get(region) === html) return;
  shown.set(region, html);
  const opened = [...region.querySelectorAll("details[id][open]")].map((details) => details.id);
  const focused = region.contains(document.activeElement) ? document.activeElement?.id : "";
  region.innerHTML = html;
  opened.forEach((id) => document.getElementById(id)?.setAttribute("open", ""));
  if (focused) document.getElementById(focused)?.focus();
  region.querySelectorAll("article table").forEach(makeSortable);
  region.dispatchEvent(new Event("filled", { bubbles: true }));
}

/** @param {Record<string, string>} regions by the id of their element */
export function fillAll(regions) {
  Object.entries(regions).forEach(([id, html]) => fill(byId(id), html));
}

/** @param {string} text nothing hides the note @param {boolean} [isError] */
export function note(text, isError = false) {
  Object.assign(byId("note"), { textContent: text, hidden: !text, className: isError ? "error" : "" });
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
