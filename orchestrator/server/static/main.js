// @ts-check
/** Wire the page up. Its regions come and go, so their events are caught on the document. */

import { act } from "./actions.js";
import { follow, open } from "./chat.js";
import { addToDraft, send, setUpComposer } from "./composer.js";
import { byId } from "./dom.js";
import { setUpReview } from "./review.js";
import { setUpSide } from "./side.js";

/** Show one step's result at a time. @param {Element} box */
function showStep(box) {
  const wanted = byId(box.getAttribute("data-shows") ?? "");
  for (const step of wanted.parentElement?.querySelectorAll(".step") ?? []) {
    step.toggleAttribute("open", step === wanted && !step.hasAttribute("open"));
  }
}

document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const [button, box] = [target.closest("button"), target.closest("[data-shows]")];
  if (box) showStep(box);
  if (button?.dataset.action) act(button);
  if (button?.hasAttribute("data-suggestion")) {
    addToDraft(button.textContent ?? "");
    send(false);
  }
});

document.addEventListener("keydown", (event) => {
  const box = /** @type {Element} */ (event.target).closest("[data-shows]");
  if (box && ["Enter", " "].includes(event.key)) {
    event.preventDefault();
    showStep(box);
  }
});

document.addEventListener("submit", (event) => {
  if (event.target instanceof HTMLFormElement && event.target.dataset.action) {
    event.preventDefault();
    act(event.target);
  }
});

for (const button of document.querySelectorAll("[data-toggle-side]")) {
  button.addEventListener("click", () => document.body.classList.toggle("side-open"));
}
byId("side").addEventListener("click", ({ target }) => {
  if (/** @type {Element} */ (target).closest("a")) document.body.classList.remove("side-open");
});

addEventListener("hashchange", open);
document.addEventListener("visibilitychange", follow);
setUpSide();
setUpReview();
setUpComposer();
open();
