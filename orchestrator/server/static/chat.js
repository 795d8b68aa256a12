// @ts-check
/** Keep the chat as the server has it. The turn runs there, so all that a lost connection needs is a new one. */

import { Refusal, events, get } from "./api.js";
import { byId, fill, reason } from "./dom.js";
import { refreshCatalogue, refreshSessions } from "./side.js";

/** @typedef {{order: string[], regions: Record<string, string>, busy: boolean}} Update */

const RETRY = 1500; // ms
const HEARTBEAT = 4000;

let following = new AbortController();

export const currentSession = () => location.hash.slice(1);

/** Show the session that the address names, or the empty chat. */
export function open() {
  byId("chat").replaceChildren();
  byId("welcome").hidden = Boolean(currentSession());
  document.body.classList.remove("busy");
  follow();
}

/** A hidden tab lets go of its stream, since a browser allows only six connections to one server. */
export async function follow() {
  following.abort();
  if (document.hidden) return;
  const { signal } = (following = new AbortController());
  const session = currentSession();
  let isStale = true;
  while (!signal.aborted) {
    try {
      await refreshSessions();
      if (isStale) refreshCatalogue().catch(() => {});
      isStale = false;
      byId("offline").hidden = true;
      if (session) {
        for await (const update of events(`/api/sessions/${encodeURIComponent(session)}/events`, signal)) apply(update);
        await get("/health");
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

/** @param {Update} update */
function apply({ order, regions, busy }) {
  const [chat, scroller] = [byId("chat"), byId("scroller")];
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  const ids = order.map((name) => `region-${name}`);
  [...chat.children].filter((region) => !ids.includes(region.id)).forEach((region) => region.remove());
  order.forEach((name, index) => {
    const region = document.getElementById(ids[index]) ?? Object.assign(document.createElement("div"), { id: ids[index] });
    if (chat.children[index] !== region) chat.insertBefore(region, chat.children[index] ?? null);
    if (name in regions) fill(region, regions[name]);
  });
  if (wasAtEnd) {
    const pictures = [...chat.querySelectorAll("img")].map((picture) => picture.decode());
    scroller.scrollTop = scroller.scrollHeight;
    Promise.allSettled(pictures).then(() => (scroller.scrollTop = scroller.scrollHeight));
  }
  if (document.body.classList.contains("busy") !== busy) {
    document.body.classList.toggle("busy", busy);
    Promise.allSettled([refreshSessions(), busy || refreshCatalogue()]);
  }
}
