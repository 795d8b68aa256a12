// @ts-check
/** Sort a table by a click on a heading. */

const collator = new Intl.Collator(undefined, { numeric: true });

/** @param {Element} element */
export function makeSortable(element) {
  const table = /** @type {HTMLTableElement} */ (element);
  for (const heading of table.querySelectorAll("th")) {
    const button = Object.assign(document.createElement("button"), { type: "button", title: "Sort" });
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sort(table, heading));
    heading.append(button);
  }
}

/** @param {string} text */
function asNumber(text) {
  return Number(text.replaceAll(",", ""));
}

/** Gaps go last either way. @param {HTMLTableElement} table @param {HTMLTableCellElement} heading */
function sort(table, heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  table.querySelectorAll("th").forEach((each) => each.removeAttribute("aria-sort"));
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const [body] = table.tBodies;
  const rows = [...(body?.rows ?? [])].map((row) => ({ row, text: row.cells[heading.cellIndex].textContent ?? "" }));
  const areNumbers = rows.every(({ text }) => !Number.isNaN(asNumber(text)));
  /** @type {(a: string, b: string) => number} */
  const compare = areNumbers ? (a, b) => asNumber(a) - asNumber(b) : collator.compare;
  rows.sort((a, b) => Number(!a.text) - Number(!b.text) || sign * compare(a.text, b.text));
  body?.append(...rows.map(({ row }) => row));
}
