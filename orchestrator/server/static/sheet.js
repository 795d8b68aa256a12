// @ts-check
/** The one dialog in which the side panel shows a table, a document, a session or a workflow. */

import { get } from "./api.js";
import { byId, reason } from "./dom.js";

const sheet = /** @type {HTMLDialogElement} */ (byId("sheet"));
let openings = 0;
let openerId = "";

/** @param {string} html */
export function showInSheet(html) {
  sheet.innerHTML = html;
  const first = sheet.querySelector("[autofocus]") ?? sheet.querySelector("[data-close]");
  if (first instanceof HTMLElement) first.focus();
  if (first instanceof HTMLInputElement) first.select();
}

/** @param {string} text nothing hides it */
export function sheetProblem(text) {
  const problem = Object.assign(byId("sheet-problem"), { textContent: text, hidden: !text });
  if (text) problem.scrollIntoView({ block: "nearest" });
}

/** It opens at once, and fills when the server replies. @param {string} title @param {string} path @param {boolean} isSmall */
export async function openSheet(title, path, isSmall) {
  const opening = ++openings;
  const opener = document.activeElement;
  openerId = (opener?.closest(".menu")?.querySelector("summary") ?? opener)?.id ?? "";
  showInSheet(byId("sheet-waiting").innerHTML);
  byId("sheet-title").textContent = title;
  sheet.classList.toggle("small", isSmall);
  sheet.showModal();
  try {
    const { html } = await get(path);
    if (opening === openings && sheet.open) showInSheet(html);
  } catch (error) {
    if (opening !== openings || !sheet.open) return;
    sheet.querySelector("progress")?.remove();
    sheetProblem(reason(error));
  }
}

export const closeSheet = () => sheet.close();

/** Do one thing at a time, and show a failure in the dialog. @param {() => Promise<unknown>} work */
export async function inSheet(work) {
  if (sheet.ariaBusy) return;
  sheet.ariaBusy = "true";
  sheetProblem("");
  try {
    await work();
  } catch (error) {
    if (sheet.open) sheetProblem(reason(error));
  } finally {
    sheet.ariaBusy = null;
  }
}

export function setUpSheet() {
  sheet.addEventListener("click", ({ target }) => {
    if (/** @type {Element} */ (target).closest("[data-close], a[href^='#']")) closeSheet();
  });
  // What opened it may have been drawn anew meanwhile, and the browser then has nothing to give the focus back to.
  sheet.addEventListener("close", () => {
    const isLost = document.activeElement === document.body || sheet.contains(document.activeElement);
    if (isLost && !sheet.open) (document.getElementById(openerId) ?? byId("input")).focus();
  });
}
