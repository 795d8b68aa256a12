// @ts-check
/** The side panel: the folder's data, uploads and the list of sessions. */

import { setUpData } from "./data.js";
import { setUpSessions } from "./sessions.js";
import { setUpSheet } from "./sheet.js";
import { setUpUploads } from "./uploads.js";

export { refreshCatalogue } from "./data.js";
export { refreshSessions } from "./sessions.js";

export function setUpSide() {
  setUpSheet();
  setUpData();
  setUpUploads();
  setUpSessions();
}
