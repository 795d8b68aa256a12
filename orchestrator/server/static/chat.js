// @ts-check
/** Keep the chat as the server has it. The turn runs there, so all that a lost connection needs is a new one. */

import { Refusal, events, get } from "./api.js";
import { byId, currentSession, fill, focusInput, reason } from "./dom.js";
import { refreshCatalogue, refreshSessions } from "./side.js";

/** @typedef {{order: string[], regions: Record<string, string>, busy: boolean}} Update */

const RETRY = 1500; // ms
const HEARTBEAT = 4000;
const NEAR_END = 80; // px

const [chat, scroller] = [byId("chat"), byId("scroller")];
let following = new AbortController();

const isAtEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END;
const isAsking = () => Boolean(chat.querySelector(".approval"));

export function scrollToEnd() {
  scroller.scrollTop = scroller.scrollHeight;
}

/** Show the session that the address names, or the empty chat. */
export function open() {
  chat.replaceChildren();
  showBar("");
  byId("welcome").hidden = Boolean(currentSession());
  byId("offline").hidden = byId("to-end").hidden = true;
  document.body.classList.toggle("fresh", !currentSession());
  document.body.classList.remove("running");
  follow();
}

/** A hidden tab lets go of its stream, since a browser allows only six connections to one server. */
async function follow() {
  following.abort();
  if (document.hidden) return;
  const { signal } = (following = new AbortController());
  const session = currentSession();
  let isStale = true;
  while (!signal.aborted) {
    try {
      await get("/health");
      if (isStale) Promise.allSettled([refreshSessions(), refreshCatalogue()]);
      isStale = false;
      if (session) {
        for await (const update of events(`/api/sessions/${encodeURIComponent(session)}/events`, signal)) apply(update);
      } else {
        byId("offline").hidden = true;
      }
    } catch (error) {
      if (signal.aborted) return;
      const kept = error instanceof Refusal ? "" : " Your sessions are kept, and this page reconnects by itself.";
      Object.assign(byId("offline"), { textContent: reason(error) + kept, hidden: false });
      isStale = true;
    }
    await new Promise((resolve) => setTimeout(resolve, session || isStale ? RETRY : HEARTBEAT));
  }
}

/** @param {string} html */
function showBar(html) {
  fill(byId("bar"), html);
  const title = byId("bar").querySelector("h1")?.textContent;
  document.title = title ? `${title} · Orchestrator` : "Orchestrator";
}

/** @param {Update} update */
function apply({ order, regions, busy }) {
  const wasAtEnd = isAtEnd();
  const known = new Set([...chat.children].map((region) => region.id));
  const wasAsking = isAsking();
  const hadFocus = document.activeElement !== document.body;
  byId("offline").hidden = true;
  if ("bar" in regions) showBar(regions.bar);
  showRegions(order.filter((name) => name !== "bar"), regions);
  if (document.body.classList.contains("running") !== busy) {
    if (document.activeElement?.matches(".while-running, .while-idle")) focusInput();
    document.body.classList.toggle("running", busy);
    Promise.allSettled([refreshSessions(), busy || refreshCatalogue()]);
  } else if (wasAsking !== isAsking()) {
    Promise.allSettled([refreshSessions()]);
  }
  if (hadFocus && document.activeElement === document.body) focusInput();
  if (wasAtEnd) {
    const last = order.filter((name) => name.startsWith("turn-")).at(-1) ?? "";
    const ended = !busy && !known.has(`region-${last}`) ? document.getElementById(`region-${last}`) : null;
    const loading = [...chat.querySelectorAll("img")].filter((picture) => !picture.complete);
    showLatest(ended);
    if (loading.length) Promise.allSettled(loading.map((picture) => picture.decode())).then(() => showLatest(ended));
  }
  byId("to-end").hidden = isAtEnd();
}

/** A long answer is shown from its beginning. @param {HTMLElement | null} ended a turn that has just appeared */
function showLatest(ended) {
  scrollToEnd();
  if (ended && ended.offsetTop < scroller.scrollTop) scroller.scrollTop = ended.offsetTop;
}

/** @param {string[]} order @param {Record<string, string>} regions those that have changed */
function showRegions(order, regions) {
  const ids = order.map((name) => `region-${name}`);
  [...chat.children].filter((region) => !ids.includes(region.id)).forEach((region) => region.remove());
  order.forEach((name, index) => {
    const region = document.getElementById(ids[index]) ?? Object.assign(document.createElement("div"), { id: ids[index] });
    if (chat.children[index] !== region) chat.insertBefore(region, chat.children[index] ?? null);
    if (name in regions) fill(region, regions[name]);
  });
}

export function setUpChat() {
  document.addEventListener("visibilitychange", follow);
  scroller.addEventListener("scroll", () => (byId("to-end").hidden = isAtEnd() || !currentSession()));
  byId("to-end").addEventListener("click", scrollToEnd);
  // A note or a long draft takes room from the chat, whose end must not go out of sight for that.
  let height = scroller.clientHeight;
  new ResizeObserver(() => {
    if (currentSession() && scroller.clientHeight < height) scroller.scrollTop += height - scroller.clientHeight;
    height = scroller.clientHeight;
  }).observe(scroller);
}
