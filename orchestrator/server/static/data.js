// @ts-check
/** The folder's tables and documents, and the team's workflows. */

import { Refusal, get, post } from "./api.js";
import { byId, fillAll, note, reason } from "./dom.js";
import { closeSheet, inSheet, openSheet, showInSheet } from "./sheet.js";

/** The open session may have another folder than the server's own. */
const session = () => location.hash.slice(1);

/** @type {string | undefined} */
let knownStamp;
let asked = 0;

export async function refreshCatalogue() {
  const number = ++asked;
  byId("refresh").ariaBusy = "true";
  try {
    const regions = await get(`/api/catalogue?${new URLSearchParams({ session: session() })}`);
    if (number === asked) fillAll(regions);
  } catch (error) {
    if (error instanceof Refusal && number === asked) {
      const problem = Object.assign(document.createElement("p"), { className: "empty", textContent: error.message });
      fillAll({ catalogue: problem.outerHTML });
    }
    throw error;
  } finally {
    if (number === asked) byId("refresh").ariaBusy = null;
  }
}

/** @param {string} stamp from the server; it changes when the files do */
export function followFiles(stamp) {
  if (knownStamp !== undefined && stamp !== knownStamp) refreshCatalogue().catch(() => {});
  knownStamp = stamp;
}

/** @param {"remove" | "restore"} verb @param {string} name */
async function moveUpload(verb, name) {
  closeSheet();
  try {
    await post(`/api/uploads/${encodeURIComponent(name)}/${verb}?${new URLSearchParams({ session: session() })}`, {});
    document.dispatchEvent(new CustomEvent("upload-moved", { detail: name }));
    await refreshCatalogue();
    const way = [...byId("catalogue").querySelectorAll("button")].find((each) => each.dataset.restore === name);
    way?.closest("details")?.setAttribute("open", "");
    (way ?? byId("refresh")).focus();
  } catch (error) {
    note(reason(error), true);
  }
}

/** @param {DOMStringMap} choice */
async function settle({ settle: table, why, answer }) {
  showInSheet((await post("/api/preview/settle", { session: session(), table, why, answer })).html);
  await refreshCatalogue();
}

/** @param {string} name @param {HTMLFormElement} form */
async function runWorkflow(name, form) {
  const { input, ...params } = Object.fromEntries(new FormData(form));
  const started = await post("/api/workflow/run", { name, input, params });
  closeSheet();
  document.body.classList.remove("side-open");
  location.hash = started.session;
}

export function setUpData() {
  byId("refresh").addEventListener("click", () => refreshCatalogue().catch((error) => note(reason(error), true)));
  document.addEventListener("click", ({ target }) => {
    const data = /** @type {Element} */ (target).closest("button")?.dataset ?? {};
    const query = new URLSearchParams({ name: data.name ?? "", session: session() });
    if (data.preview) openSheet(data.name ?? "", `/api/preview/${data.preview}?${query}`, false);
    if (data.workflow) openSheet(data.workflow, `/api/workflow?name=${encodeURIComponent(data.workflow)}`, true);
    if (data.settle) inSheet(() => settle(data));
    if (data.remove) moveUpload("remove", data.remove);
    if (data.restore) moveUpload("restore", data.restore);
  });
  byId("sheet").addEventListener("submit", (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    const name = form.dataset.runWorkflow;
    event.preventDefault();
    if (name) inSheet(() => runWorkflow(name, form));
  });
}
