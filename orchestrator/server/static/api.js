// @ts-check
/** Requests to the server, each with the token. */

const PATIENCE = 15_000; // ms; the server is never silent for more than 3 s

const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname + location.hash);
}

let wasAdmitted = false;

export class Refusal extends Error {
  /** @param {number} status @param {{message: string, code?: string}} error */
  constructor(status, error) {
    super(error.message);
    this.status = status;
    this.code = error.code;
  }
}

/** @param {string} path @param {RequestInit} options */
async function send(path, options) {
  const headers = { authorization: `Bearer ${localStorage.getItem("token") ?? ""}` };
  const response = await fetch(path, { ...options, headers });
  // The cookie opened the page, but the token is missing or old. An empty one brings up the form that asks for it.
  if (response.status === 401 && !wasAdmitted) location.replace(`/?token=${location.hash}`);
  wasAdmitted ||= response.ok;
  if (!response.ok) throw new Refusal(response.status, (await response.json()).error);
  return response;
}

/** @param {string} path @returns {Promise<Record<string, string>>} */
export const get = async (path) => (await send(path, {})).json();

/** @param {string} path @param {object} body @returns {Promise<Record<string, string>>} */
export const post = async (path, body) => (await send(path, { method: "POST", body: JSON.stringify(body) })).json();

/** @param {string} path @param {Blob} body */
export const put = (path, body) => send(path, { method: "PUT", body });

/**
 * The events of a stream, until it ends, stalls or is aborted.
 * @param {string} path @param {AbortSignal} signal @returns {AsyncGenerator<any>}
 */
export async function* events(path, signal) {
  const response = await send(path, { signal });
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  while (true) {
    const stall = setTimeout(() => reader.cancel(), PATIENCE);
    const { done, value } = await reader.read().finally(() => clearTimeout(stall));
    if (done) return;
    const blocks = (pending + value).split("\n\n");
    pending = blocks.pop() ?? "";
    for (const block of blocks) {
      if (block.startsWith("data: ")) yield JSON.parse(block.slice("data: ".length));
    }
  }
}
