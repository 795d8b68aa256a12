// @ts-check
/** The side panel: the catalogue, uploads and the list of sessions. */

import { Refusal, get, put } from "./api.js";
import { byId, fillAll, note, reason } from "./dom.js";

const LARGEST_UPLOAD = 1_000_000_000; // as on the server, which a browser would not hear until it had sent it all

/** The open session may have another folder than the server's own. */
const ofSession = () => `?session=${encodeURIComponent(location.hash.slice(1))}`;

export async function refreshCatalogue() {
  const query = ofSession();
  const regions = await get(`/api/catalogue${query}`).catch((error) => {
    if (error instanceof Refusal && query === ofSession()) byId("catalogue").textContent = error.message;
    throw error;
  });
  if (query === ofSession()) fillAll(regions);
}

export async function refreshSessions() {
  fillAll(await get("/api/sessions"));
  for (const link of byId("sessions").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === location.hash ? "page" : null;
  }
}

/** @param {File} file @param {string} query @returns {Promise<string>} what became of it */
async function upload(file, query) {
  const path = `/api/uploads/${encodeURIComponent(file.name)}${query}`;
  if (file.size > LARGEST_UPLOAD) return `${file.name} is over 1 GB. Copy it into the folder yourself.`;
  note(`Adding ${file.name}…`);
  try {
    await put(path, file).catch((error) => {
      const isTaken = error instanceof Refusal && error.code === "exists";
      if (!isTaken || !confirm(`${error.message} Replace it?`)) throw error;
      return put(`${path}&replace=yes`, file);
    });
    return `Added ${file.name}.`;
  } catch (error) {
    return `${file.name} was not added. ${reason(error)}`;
  }
}

/** @param {Iterable<File>} files */
async function add(files) {
  const outcomes = [];
  const query = ofSession();
  for (const file of [...files]) outcomes.push(await upload(file, query));
  note(outcomes.join(" "));
  await refreshCatalogue().catch((error) => note(reason(error), true));
}

export function setUpSide() {
  const picker = /** @type {HTMLInputElement} */ (byId("picker"));
  const preview = /** @type {HTMLDialogElement} */ (byId("preview"));
  byId("add").addEventListener("click", () => picker.click());
  document.querySelector("[data-attach]")?.addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => add(picker.files ?? []).then(() => (picker.value = "")));
  byId("catalogue").addEventListener("click", ({ target }) => {
    const template = /** @type {Element} */ (target).closest("[data-preview]")?.nextElementSibling;
    if (template instanceof HTMLTemplateElement) {
      preview.lastElementChild?.replaceChildren(template.content.cloneNode(true));
      preview.showModal();
    }
  });
  for (const kind of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    document.addEventListener(kind, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      byId("drop").hidden = kind !== "dragover";
      if (kind === "drop") add(event.dataTransfer.files);
    });
  }
}
