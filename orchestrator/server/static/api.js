// @ts-check
/** Requests to the server, each with the token. */

const PATIENCE = 15_000; // ms; the server is never silent for more than 3 s

const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname + location.hash);
}

export class Refusal extends Error {
  /** @param {number} status @param {{message: string, code?: string}} error */
  constructor(status, error) {
    super(error.message);
    this.status = status;
    this.code = error.code;
  }
}

const authorization = () => `Bearer ${localStorage.getItem("token") ?? ""}`;

/** @param {number} status @param {string} body */
function refusalOf(status, body) {
  // The token is missing, or the server has restarted with another. An empty one brings up the form that asks for it.
  if (status === 401) location.replace(`/?token=${location.hash}`);
  try {
    return new Refusal(status, JSON.parse(body).error);
  } catch {
    return new Refusal(status, { message: `The server could not do that (error ${status}).` });
  }
}

/** @param {string} path @param {RequestInit} options */
async function send(path, options) {
  const response = await fetch(path, { ...options, headers: { authorization: authorization() } });
  if (!response.ok) throw refusalOf(response.status, await response.text());
  return response;
}

/** @param {string} path @returns {Promise<Record<string, string>>} */
export const get = async (path) => (await send(path, {})).json();

/** @param {string} path @param {object} body @returns {Promise<Record<string, string>>} */
export const post = async (path, body) => (await send(path, { method: "POST", body: JSON.stringify(body) })).json();

/**
 * `fetch` cannot tell how much it has sent.
 * @param {string} path @param {Blob} body @param {(share: number) => void} report @returns {Promise<void>}
 */
export function put(path, body, report) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", path);
    request.setRequestHeader("authorization", authorization());
    request.upload.onprogress = ({ loaded, total }) => report(total ? loaded / total : 1);
    request.onload = () => (request.status < 300 ? resolve() : reject(refusalOf(request.status, request.responseText)));
    request.onerror = reject;
    request.send(body);
  });
}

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
