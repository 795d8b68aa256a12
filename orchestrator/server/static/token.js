// @ts-check
/** Ask for the token. It is sent in a header, so that it stays out of the browser's history. */

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** The whole address that the server printed will do too. @param {string} text */
function tokenIn(text) {
  const isAddress = /^https?:\/\/\S+[?&]token=/.test(text) && URL.canParse(text);
  return isAddress ? (new URL(text).searchParams.get("token") ?? "") : text;
}

/** @param {Event} event */
async function signIn(event) {
  event.preventDefault();
  const token = tokenIn(byId("token").value.trim());
  const response = await fetch("/", { headers: { authorization: `Bearer ${token}` } }).catch(() => null);
  if (!response?.ok) {
    byId("problem").textContent = response ? "That is not the server's token." : "The token could not be sent.";
    byId("token").select();
    return;
  }
  localStorage.setItem("token", token);
  history.replaceState(null, "", `/${location.hash}`);
  location.reload();
}

if (new URLSearchParams(location.search).get("token")) {
  byId("problem").textContent = "The token in that address is not the server's token.";
  history.replaceState(null, "", `/?token=${location.hash}`);
}
byId("sign-in").addEventListener("submit", signIn);
