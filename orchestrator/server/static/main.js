// @ts-check
/** Wire the page up, and work its frame: the panel on a phone, menus, and Escape. */

import { setUpActions } from "./actions.js";
import { open, setUpChat } from "./chat.js";
import { setUpComposer, showDraft } from "./composer.js";
import { byId, focusInput, note, showNote } from "./dom.js";
import { setUpReview } from "./review.js";
import { setUpSide } from "./side.js";
import { setUpTurns } from "./turn.js";

function openSession() {
  document.body.classList.remove("side-open");
  open();
  showDraft();
  showNote();
  focusInput();
}

/** @param {boolean} isOpen */
function showSide(isOpen) {
  document.body.classList.toggle("side-open", isOpen);
  byId(isOpen ? "close-side" : "open-side").focus();
}

/** @param {Element} menu */
function closeMenu(menu) {
  if (menu.contains(document.activeElement)) menu.querySelector("summary")?.focus();
  menu.removeAttribute("open");
}

/** Close the topmost thing. A dialog sees to itself. With nothing left, the input is next. */
function escape() {
  if (document.querySelector("dialog[open]")) return;
  const menu = document.querySelector(".menu[open]");
  const fold = document.activeElement?.closest("#chat details[open]");
  if (menu) closeMenu(menu);
  else if (document.body.classList.contains("side-open")) showSide(false);
  else if (fold) closeMenu(fold);
  else {
    note("");
    byId("input").focus();
  }
}

document.addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && escape());
document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target) || target.closest("a, button")) closeMenu(menu);
  }
  // A link to the session that is open already changes no address.
  if (target.closest("#side a[href^='#']")) {
    document.body.classList.remove("side-open");
    focusInput();
  }
});
byId("skip").addEventListener("click", () => byId("input").focus());
byId("open-side").addEventListener("click", () => showSide(true));
byId("close-side").addEventListener("click", () => showSide(false));
byId("shade").addEventListener("click", () => showSide(false));
addEventListener("hashchange", openSession);

setUpSide();
setUpReview();
setUpChat();
setUpTurns();
setUpActions();
setUpComposer();
openSession();
