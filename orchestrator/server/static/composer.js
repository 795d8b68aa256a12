// @ts-check
/** The input. A draft outlasts a reload, and keeps its key until it is sent, so that it cannot run twice. */

import { post } from "./api.js";
import { currentSession } from "./chat.js";
import { byId, note, reason } from "./dom.js";

const input = /** @type {HTMLTextAreaElement} */ (byId("input"));
const confirms = /** @type {HTMLInputElement} */ (byId("confirms"));

/** @param {string} text */
function remember(text) {
  sessionStorage.setItem("draft", text);
  sessionStorage.setItem("key", crypto.getRandomValues(new Uint32Array(4)).join("-"));
}

/** Put text before whatever is being typed. @param {string} text */
export function addToDraft(text) {
  input.value = [text, input.value].filter(Boolean).join("\n");
  remember(input.value);
  input.focus();
}

/** @param {boolean} steers whether a running turn is to get it */
export async function send(steers) {
  const text = input.value;
  if (!text.trim()) return;
  const message = { key: sessionStorage.getItem("key"), text, steers, confirms: confirms.checked };
  try {
    const { session } = await post("/api/messages", { ...message, session: currentSession() });
    if (input.value.startsWith(text)) remember((input.value = input.value.slice(text.length)));
    note("");
    location.hash = session;
    byId("scroller").scrollTop = byId("scroller").scrollHeight;
  } catch (error) {
    note(reason(error), true);
  }
}

export function setUpComposer() {
  input.value = sessionStorage.getItem("draft") ?? "";
  confirms.checked = localStorage.getItem("confirms") === "true";
  input.addEventListener("input", () => remember(input.value));
  confirms.addEventListener("change", () => localStorage.setItem("confirms", String(confirms.checked)));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      send(true);
    }
  });
  byId("composer").addEventListener("submit", (event) => {
    event.preventDefault();
    send(event.submitter?.getAttribute("value") !== "wait");
  });
}
