// @ts-check
/** The plan editor, and approvals. What is typed in either outlasts a reload, under the name of what it is about. */

import { post } from "./api.js";
import { byId, focusInput, reason } from "./dom.js";

/** @typedef {string | Record<string, unknown>[]} Content YAML, or steps */

let isWaiting = false;

const version = () => byId("review").dataset.version;
const draftKey = () => `plan-${version()}`;

/** @param {string} name @param {object} body */
const act = (name, body) => post(`/api/sessions/${encodeURIComponent(location.hash.slice(1))}/actions/${name}`, body);

/** Whatever the editor shows. @returns {Content} */
function content() {
  const text = byId("editor").querySelector(".yaml");
  if (text instanceof HTMLTextAreaElement) return text.value;
  return [...byId("editor").querySelectorAll("[data-step]")].map((row) => {
    const step = JSON.parse(row.getAttribute("data-step") ?? "");
    const [task, worker] = [row.querySelector("textarea"), row.querySelector("select")];
    return task && worker ? { ...step, task: task.value, send_to: worker.value } : step;
  });
}

function keepDraft() {
  sessionStorage.setItem(draftKey(), JSON.stringify(content()));
  byId("plan-reset").hidden = false;
}

/** @param {string} text */
function showProblem(text) {
  const problem = document.getElementById("plan-problem");
  if (!problem) return;
  Object.assign(problem, { textContent: text, hidden: !text });
  if (text) problem.scrollIntoView({ block: "nearest" });
}

/** Nothing can be typed or run meanwhile, as that would be lost or out of date. @param {() => Promise<unknown>} work */
async function whileLocked(work) {
  if (isWaiting) return;
  isWaiting = true;
  const fields = [...byId("editor").querySelectorAll("textarea")];
  fields.forEach((field) => (field.readOnly = true));
  showProblem("");
  try {
    await work();
  } catch (error) {
    showProblem(reason(error));
  } finally {
    fields.forEach((field) => (field.readOnly = false));
    isWaiting = false;
  }
}

/** @param {{plan: Content | null, view?: string, add?: boolean, remove?: number}} change */
async function redraw(change) {
  const before = version();
  const { html, problem } = await act("edit-plan", change);
  if (document.getElementById("review")?.dataset.version !== before) return;
  const focused = byId("review").contains(document.activeElement) ? document.activeElement?.id : null;
  byId("editor").innerHTML = html;
  showProblem(problem);
  if (change.plan === null) sessionStorage.removeItem(draftKey());
  if (change.add || change.remove !== undefined || sessionStorage.getItem(draftKey())) keepDraft();
  if (change.add) [...byId("editor").querySelectorAll("textarea")].at(-1)?.focus();
  else if (focused) document.getElementById(focused)?.focus();
  if (focused !== null && document.activeElement === document.body) byId("view-steps").focus();
}

/** @param {{text?: string, hold?: boolean}} more */
async function resume(more) {
  const key = draftKey();
  await act("resume", { plan: content(), version: version(), ...more });
  sessionStorage.removeItem(key);
  sessionStorage.removeItem(`change-${key}`);
  focusInput();
}

/** @param {Element} region which has just been filled */
function restore(region) {
  for (const field of region.querySelectorAll("[data-kept]")) {
    /** @type {HTMLInputElement} */ (field).value = sessionStorage.getItem(field.getAttribute("data-kept") ?? "") ?? "";
  }
  const draft = region.querySelector("#review") && sessionStorage.getItem(draftKey());
  if (!draft) return;
  const plan = JSON.parse(draft);
  isWaiting = false;
  whileLocked(() => redraw({ plan, view: typeof plan === "string" ? "yaml" : "steps" }));
}

/** @param {HTMLButtonElement} button */
function onClick(button) {
  const { view, dropStep } = button.dataset;
  if (view) whileLocked(() => redraw({ plan: content(), view }));
  if (dropStep) whileLocked(() => redraw({ plan: content(), remove: Number(dropStep) }));
  if (button.id === "plan-add") whileLocked(() => redraw({ plan: content(), add: true }));
  if (button.id === "plan-reset") whileLocked(() => redraw({ plan: null }));
}

export function setUpReview() {
  document.addEventListener("filled", ({ target }) => restore(/** @type {Element} */ (target)));
  document.addEventListener("input", ({ target }) => {
    const field = /** @type {HTMLInputElement} */ (target);
    if (field.dataset.kept) sessionStorage.setItem(field.dataset.kept, field.value);
    if (field.closest("#editor")) keepDraft();
  });
  document.addEventListener("click", ({ target }) => {
    const button = /** @type {Element} */ (target).closest("button");
    if (button?.closest("#editor")) onClick(button);
    if (button?.closest(".approval, .always") && button.dataset.action) focusInput(); // the button is about to go
  });
  document.addEventListener("submit", (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    if (form.closest(".approval")) focusInput();
    if (!form.closest("#review")) return;
    event.preventDefault();
    const text = new FormData(form).get("text");
    whileLocked(() => resume(typeof text === "string" ? { text, hold: true } : {}));
  });
}
