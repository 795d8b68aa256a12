"""HTML, without its scripts and navigation."""

import re
from typing import Any

from ..files import need, text_of
from .layout import Cell, numeral, on_grid, table_text, whole_number

_BLOCKS = [
    *("p", "div", "li", "dt", "dd", "br", "hr", "pre", "blockquote", "address", "title", "table", "caption"),
    *("section", "article", "aside", "header", "footer", "main", "figcaption", "summary", "option", "legend"),
    *("ol", "ul", "h1", "h2", "h3", "h4", "h5", "h6"),
]


def read(data: bytes) -> str:
    need("lxml", "lxml")  # Python's own parser does not close a cell or an item whose end tag is left out
    markup = data if b"charset" in data[:2048].lower() else text_of(data)
    page = need("bs4", "beautifulsoup4").BeautifulSoup(markup, "lxml")
    for tag in page(["script", "style", "template", "noscript", "nav"]):
        tag.decompose()
    for tag in page("sup"):
        if tag.get_text()[:1].isdigit():
            tag.insert(0, "^")
    for tag in page("ol"):
        _number_items(tag)
    for tag in page(_BLOCKS):
        tag.insert(0, "\n\n")
        tag.append("\n\n")
    for table in reversed(page("table")):  # the innermost first
        _flatten(table)
    text = re.sub(r"\0\s*", " ", page.get_text())
    return re.sub(r"\n\s*\n", "\n\n", text)


def _number_items(tag: Any) -> None:
    items = tag("li", recursive=False)
    step = -1 if tag.has_attr("reversed") else 1
    number = whole_number(tag.get("start"), len(items) if step < 0 else 1)
    for item in items:
        number = whole_number(item.get("value"), number)
        item.insert(0, f"{numeral(number, tag.get('type', '1'))}.\0")  # the mark joins it to a paragraph inside
        number += step


def _flatten(table: Any) -> None:
    rows = table("tr")
    text = table_text(on_grid(_cells(row, len(rows)) for row in rows))
    for row in rows:
        row.extract()
    table.append(f"{text}\n\n")


def _cells(row: Any, height: int) -> list[Cell]:
    cells = []
    for cell in row(["td", "th"]):
        rows = whole_number(cell.get("rowspan"), 1) or height  # 0 reaches to the end
        cells.append(Cell(cell.get_text(), whole_number(cell.get("colspan"), 1), rows))
    return cells
