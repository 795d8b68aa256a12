// @ts-check
/** What the reader does inside a turn: page and sort, enlarge, copy, and edit the question. */

import { get } from "./api.js";
import { byId, fill, note, reason } from "./dom.js";

const TICK = 1500; // ms for which a button shows that it has copied

/** @type {WeakMap<Element, string>} the latest address asked for */
const wanted = new WeakMap();

/** @param {Element} fragment @param {string} address */
async function load(fragment, address) {
  wanted.set(fragment, address);
  fragment.ariaBusy = "true";
  fragment.toggleAttribute("data-in-use", true); // at once, since its turn may be drawn anew before the rows come
  try {
    const { html } = await get(address);
    if (wanted.get(fragment) !== address) return;
    const across = fragment.querySelector(".table")?.scrollLeft ?? 0;
    fill(fragment, html);
    fragment.querySelector(".table")?.scrollTo(across, 0);
    fragment.removeAttribute("data-later");
  } catch (error) {
    note(reason(error), true);
  } finally {
    if (wanted.get(fragment) === address) fragment.ariaBusy = null;
  }
}

/** It is scrolled into view, or it would open out of sight under the last line. @param {HTMLDetailsElement} fold */
async function reveal(fold) {
  if (!fold.open) return;
  const fragment = fold.querySelector(":scope > [data-later]");
  if (fragment) await load(fragment, fragment.getAttribute("data-later") ?? "");
  (fold.querySelector(".menu > div") ?? fold).scrollIntoView({ block: "nearest" });
}

/** @param {HTMLButtonElement} button */
function enlarge(button) {
  const picture = /** @type {HTMLImageElement} */ (button.querySelector("img"));
  byId("enlarged-title").textContent = picture.alt;
  byId("enlarged-picture").className = button.parentElement?.className ?? "";
  byId("enlarged-picture").replaceChildren(picture.cloneNode());
  /** @type {HTMLDialogElement} */ (byId("enlarged")).showModal();
}

/** @param {HTMLButtonElement} button */
async function copy(button) {
  try {
    await navigator.clipboard.writeText(button.dataset.copy ?? "");
  } catch {
    note("The browser did not let the page copy. Select the text and copy it yourself.", true);
    return;
  }
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), TICK);
}

/** @param {HTMLElement} form @param {boolean} isEditing */
function setEditing(form, isEditing) {
  form.hidden = !isEditing;
  form.toggleAttribute("data-in-use", isEditing);
  const field = /** @type {HTMLTextAreaElement} */ (form.querySelector("textarea"));
  if (isEditing) field.setSelectionRange(field.value.length, field.value.length);
  (isEditing ? field : document.getElementById(`edit-${form.dataset.turn}`))?.focus();
}

export function setUpTurns() {
  const chat = byId("chat");
  chat.addEventListener("click", (event) => {
    const target = /** @type {Element} */ (event.target);
    const fold = target.closest("summary")?.parentElement;
    if (fold instanceof HTMLDetailsElement) fold.addEventListener("toggle", () => reveal(fold), { once: true });
    const button = target.closest("button");
    if (!button) return;
    const fragment = button.closest("[data-fragment]");
    if (fragment && button.dataset.load) load(fragment, button.dataset.load);
    if (button.dataset.edit) setEditing(byId(button.dataset.edit), true);
    if (button.hasAttribute("data-enlarge")) enlarge(button);
    if (button.hasAttribute("data-copy")) copy(button);
  });
  chat.addEventListener("reset", ({ target }) => {
    if (target instanceof HTMLElement && target.matches(".editing")) setEditing(target, false);
  });
  chat.addEventListener("keydown", (event) => {
    const form = /** @type {Element} */ (event.target).closest(".editing");
    if (!(form instanceof HTMLFormElement)) return;
    if (event.key === "Escape") {
      event.stopPropagation();
      form.reset();
    }
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.target instanceof HTMLTextAreaElement) {
      event.preventDefault();
      form.requestSubmit();
    }
  });
  const enlarged = /** @type {HTMLDialogElement} */ (byId("enlarged"));
  enlarged.addEventListener("click", ({ target }) => target === enlarged && enlarged.close());
}
