// @ts-check
/** Files that are attached or dropped. Each gets a line above the input, which says what became of it. */

import { Refusal, get, put } from "./api.js";
import { refreshCatalogue } from "./data.js";
import { byId, confirmed, reason } from "./dom.js";

const LARGEST_UPLOAD = 1_000_000_000; // as on the server, which a browser would not hear until it had sent it all

class Line {
  /** @param {string} name */
  constructor(name) {
    const template = /** @type {HTMLTemplateElement} */ (byId("upload-line"));
    this.element = /** @type {HTMLElement} */ (template.content.children[0].cloneNode(true));
    this.bar = /** @type {HTMLProgressElement} */ (this.part("progress"));
    this.element.dataset.name = this.part("strong").textContent = name;
    this.bar.ariaLabel = `Adding ${name}`;
    this.part("button").addEventListener("click", () => {
      this.element.remove();
      byId("input").focus();
    });
    dismiss(name);
    byId("uploads").append(this.element);
    this.element.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} selector */
  part(selector) {
    return /** @type {HTMLElement} */ (this.element.querySelector(selector));
  }

  /** @param {string} text @param {number} [share] unknown if it is left out */
  progress(text, share) {
    this.part("span").textContent = text;
    if (share === undefined) this.bar.removeAttribute("value");
    else this.bar.value = share;
  }

  /** @param {string} text @param {string} tone */
  end(text, tone) {
    this.part("span").textContent = text;
    this.bar.remove();
    this.element.className = `upload ended ${tone}`;
    if (tone !== "good") this.element.scrollIntoView({ block: "nearest" });
  }
}

/** @param {string} [name] by default, every line that has ended */
function dismiss(name) {
  for (const line of byId("uploads").querySelectorAll(".ended")) {
    if (name === undefined || line.getAttribute("data-name") === name) line.remove();
  }
}

/** Why it cannot be sent, if that is so. A folder poses as a file until it is read. @param {File} file @param {boolean} isFolder */
async function obstacle(file, isFolder) {
  if (isFolder) return "This is a folder. Drop the files that are in it, or copy it into the workspace yourself.";
  if (file.size > LARGEST_UPLOAD) return "It is over 1 GB. Copy it into the folder yourself.";
  try {
    await (file.size ? file.slice(0, 1) : file).arrayBuffer();
    return "";
  } catch {
    return "The browser cannot open it. It may be a folder, or have been moved or locked.";
  }
}

/** @param {File} file @param {string} query @param {Line} line @returns {Promise<boolean>} whether it is in the folder */
async function upload(file, query, line) {
  const path = `/api/uploads/${encodeURIComponent(file.name)}?${query}`;
  const report = (/** @type {number} */ share) => line.progress(`Adding, ${Math.floor(share * 100)}%`, share);
  try {
    await put(path, file, report).catch(async (error) => {
      const isTaken = error instanceof Refusal && error.code === "exists";
      if (!isTaken || !(await confirmed(`${error.message} Replace it? A copy is kept.`, "Replace"))) throw error;
      await put(`${path}&replace=yes`, file, report);
    });
    line.progress("Reading it");
    return true;
  } catch (error) {
    line.end(`It was not added. ${reason(error)}`, "bad");
    return false;
  }
}

/** @param {{file: File, isFolder: boolean}[]} given */
async function add(given) {
  document.body.classList.remove("side-open");
  const query = String(new URLSearchParams({ session: location.hash.slice(1) }));
  const jobs = given.map((each) => ({ ...each, line: new Line(each.file.name) }));
  const added = [];
  for (const { file, isFolder, line } of jobs) {
    const why = await obstacle(file, isFolder);
    if (why) line.end(`It was not added. ${why}`, "bad");
    else if (await upload(file, query, line)) added.push({ file, line });
  }
  for (const { file, line } of added) {
    try {
      const { text, tone } = await get(`/api/uploads/${encodeURIComponent(file.name)}/outcome?${query}`);
      line.end(text, tone);
    } catch (error) {
      line.end(`Added, but not read. ${reason(error)}`, "care");
    }
  }
  await refreshCatalogue().catch(() => {});
}

/** It must be read at once, as the browser empties it after the event. @param {DataTransfer} transfer */
function dropped(transfer) {
  const given = [];
  for (const item of transfer.items) {
    const file = item.getAsFile();
    if (file) given.push({ file, isFolder: Boolean(item.webkitGetAsEntry()?.isDirectory) });
  }
  return given;
}

export function setUpUploads() {
  const picker = /** @type {HTMLInputElement} */ (byId("picker"));
  document.addEventListener("click", ({ target }) => {
    if (/** @type {Element} */ (target).closest("[data-attach]")) picker.click();
  });
  picker.addEventListener("change", () => {
    add([...(picker.files ?? [])].map((file) => ({ file, isFolder: false })));
    picker.value = "";
  });
  for (const kind of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    document.addEventListener(kind, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      byId("drop").hidden = kind !== "dragover";
      if (kind === "drop") add(dropped(event.dataTransfer));
    });
  }
  // Good news has been read by the time of the next question.
  byId("chat").addEventListener("filled", () => {
    if (document.body.classList.contains("busy")) byId("uploads").querySelectorAll(".good").forEach((line) => line.remove());
  });
  addEventListener("hashchange", () => dismiss());
  document.addEventListener("upload-moved", (event) => dismiss(/** @type {CustomEvent} */ (event).detail));
}
