// @ts-check
/** Ask for the token. It is sent in a header, so that it stays out of the browser's history. */

import { byId } from "./dom.js";

/** @param {Event} event */
async function signIn(event) {
  event.preventDefault();
  const token = /** @type {HTMLInputElement} */ (byId("token")).value.trim();
  const response = await fetch("/", { headers: { authorization: `Bearer ${token}` } }).catch(() => null);
  if (!response?.ok) {
    byId("problem").textContent = response ? "That is not the server's token." : "The token could not be sent.";
    return;
  }
  localStorage.setItem("token", token);
  history.replaceState(null, "", `/${location.hash}`);
  location.reload();
}

byId("sign-in").addEventListener("submit", signIn);
