// @ts-check
/** The list of sessions: search, older ones, and the dialog that renames, saves or deletes one. */

import { get, post } from "./api.js";
import { followFiles } from "./data.js";
import { byId, confirmed, fill, note } from "./dom.js";
import { closeSheet, inSheet, openSheet } from "./sheet.js";

const POLL = 2000; // ms; the terminal may be at work in any session

const search = /** @type {HTMLInputElement} */ (byId("search"));
let pages = 1;
let asked = 0;
let answered = 0;

/** @param {string} id @param {string} what */
const pathOf = (id, what) => `/api/sessions/${encodeURIComponent(id)}/${what}`;

export async function refreshSessions() {
  const number = ++asked;
  const query = new URLSearchParams({ search: search.value, pages: String(pages), session: location.hash.slice(1) });
  const { sessions, files } = await get(`/api/sessions?${query}`);
  if (number < answered) return;
  answered = number;
  fill(byId("sessions"), sessions);
  followFiles(files);
}

/** The chat says so if the server is gone. */
const refreshQuietly = () => refreshSessions().catch(() => {});

async function poll() {
  if (!document.hidden) await refreshQuietly();
  setTimeout(poll, POLL);
}

const links = () => [...byId("sessions").querySelectorAll("a")];

async function showOlder() {
  const count = links().length;
  pages += 1;
  await refreshQuietly();
  links()[count]?.focus();
}

/** The arrows go from the search box through the list. @param {KeyboardEvent} event */
function move(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const stops = [search, ...links()];
  const here = /** @type {Element} */ (event.target).closest("li")?.querySelector("a") ?? search;
  stops[stops.indexOf(here) + step]?.focus();
}

/** @param {string} id @param {object} fields */
async function rename(id, fields) {
  await post(pathOf(id, "title"), fields);
  await refreshQuietly();
  closeSheet();
}

/** @param {string} id @param {object} fields */
async function savePlan(id, fields) {
  byId("saved-plan").replaceChildren();
  const { name, text, html } = await post(pathOf(id, "plan"), fields);
  const href = URL.createObjectURL(new Blob([text], { type: "application/yaml" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
  byId("saved-plan").innerHTML = html;
}

/** @param {string} id @param {string} question */
async function remove(id, question) {
  if (!(await confirmed(question, "Delete"))) return;
  const outcome = await post(pathOf(id, "delete"), {});
  closeSheet();
  if (location.hash.slice(1) === id) {
    const left = new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
    location.hash = "";
    await left;
  } else {
    search.focus();
  }
  note(outcome.note);
  await refreshQuietly();
}

export function setUpSessions() {
  search.addEventListener("input", () => {
    pages = 1;
    refreshQuietly();
  });
  search.addEventListener("keydown", move);
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter") refreshQuietly().then(() => links()[0]?.click());
    if (event.key === "Escape" && search.value) event.stopPropagation(); // it empties the box, and closes nothing
  });
  byId("sessions").addEventListener("keydown", move);
  document.addEventListener("click", ({ target }) => {
    const button = /** @type {Element} */ (target).closest("button");
    const { about, delete: doomed, question } = button?.dataset ?? {};
    if (button?.id === "older") showOlder();
    if (about) openSheet("This session", pathOf(about, "about"), true);
    if (doomed) inSheet(() => remove(doomed, question ?? ""));
  });
  byId("sheet").addEventListener("submit", (event) => {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.target);
    const fields = Object.fromEntries(new FormData(form));
    const { rename: renamed, savePlan: saved } = form.dataset;
    if (renamed) inSheet(() => rename(renamed, fields));
    if (saved) inSheet(() => savePlan(saved, fields));
  });
  setTimeout(poll, POLL);
}
