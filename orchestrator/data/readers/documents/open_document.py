"""OpenDocument text, with tracked changes accepted, and with its headers, footers, frames and notes."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from .layout import WIDEST_SPAN, Cell, count_item, numeral, on_grid, paragraphs, table_text, whole_number
from .markup import attribute, find, name_of, parse

# `tracked-changes` holds what was deleted. `number` is a copy, which few programs write, of what is worked out here.
_UNSEEN = {"tracked-changes", "annotation", "number", "binary-data", "title", "desc"}
_CHARACTERS = {"tab": "\t", "line-break": "\n"}


def read(data: bytes) -> str:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        content = parse(archive.read("content.xml"))
        styles = parse(archive.read("styles.xml")) if "styles.xml" in archive.namelist() else content
    return _Document(content, styles).text()


class _Document:
    def __init__(self, content: Any, styles: Any) -> None:
        self._content, self._styles = content, styles
        named = [*styles.iter("{*}list-style", "{*}style"), *content.iter("{*}list-style", "{*}style")]
        self._named = {(name_of(style), attribute(style, "name")): style for style in named}
        self._outline = next(styles.iter("{*}outline-style"), None)
        self._headings: dict[int, int] = {}
        self._counts: dict[str | None, dict[int, int]] = {}  # of the latest list in each style, and by a list's id
        self._notes: list[str] = []

    def text(self) -> str:
        blocks = list(self._blocks(find(self._content, "body")))
        return paragraphs([*self._margins("header"), *blocks, *self._notes, *self._margins("footer")])

    def _margins(self, kind: str) -> list[str]:
        texts = []
        for margin in self._styles.iterfind(".//{*}master-page/*"):
            if name_of(margin).startswith(kind) and attribute(margin, "display") != "false":
                texts.append(paragraphs(self._blocks(margin)))
        return list(dict.fromkeys(texts))

    def _blocks(self, parent: Any) -> Iterator[str]:
        for child in parent:
            yield from self._block(child)

    def _block(self, element: Any) -> Iterator[str]:
        name = name_of(element)
        if name in ("p", "h"):
            yield _labelled(self._heading_label(element), self._inline(element))
        elif name == "list":
            yield from self._outermost_list(element)
        elif name == "table":
            yield table_text(on_grid(self._cells(row) for row in _rows(element)))
        elif name not in _UNSEEN:
            yield from self._blocks(element)

    def _inline(self, parent: Any) -> str:
        text = str(parent.text or "")
        for child in parent:
            text += self._piece(child) + (child.tail or "")
        return text

    def _piece(self, element: Any) -> str:
        name = name_of(element)
        if name in _UNSEEN:
            return ""
        if name == "s":
            return " " * min(whole_number(attribute(element, "c"), 1), WIDEST_SPAN)
        if name == "note":
            mark = f"^{element.findtext('{*}note-citation', '')}"
            self._notes.append(f"{mark} {paragraphs(self._blocks(element))}")
            return mark
        if name in ("frame", "custom-shape", "p"):
            return f"\n{paragraphs(self._block(element))}\n"
        text = _CHARACTERS.get(name) or self._inline(element)
        return f"^{text}" if text[:1].isdigit() and self._is_raised(element) else text

    def _is_raised(self, span: Any) -> bool:
        style = self._named.get(("style", attribute(span, "style-name")))
        position = attribute(find(style, "text-properties"), "text-position") or "0"
        return not position.startswith(("0", "-", "sub"))

    def _cells(self, row: Any) -> list[Cell]:
        cells = []
        for cell in row.iterchildren("{*}table-cell"):
            columns = whole_number(attribute(cell, "number-columns-spanned"), 1)
            rows = whole_number(attribute(cell, "number-rows-spanned"), 1)
            copies = min(whole_number(attribute(cell, "number-columns-repeated"), 1), WIDEST_SPAN)
            cells += [Cell(paragraphs(self._blocks(cell)), columns, rows)] * copies
        return cells

    def _heading_label(self, element: Any) -> str:
        is_in_list = name_of(element.getparent()) == "list-item"
        if name_of(element) != "h" or is_in_list or attribute(element, "is-list-header") == "true":
            return ""
        level = whole_number(attribute(element, "outline-level"), 1)
        return _next_label(self._outline, self._headings, level, attribute(element, "start-value"))

    def _outermost_list(self, element: Any) -> Iterator[str]:
        name = attribute(element, "style-name") or self._list_style_of(element.find(".//{*}p"))
        continued = attribute(element, "continue-list")
        counts: dict[int, int] = {}
        if continued:
            counts = self._counts.get(f"#{continued}", {})
        elif attribute(element, "continue-numbering") == "true":
            counts = self._counts.get(name, {})
        self._counts[name] = self._counts[f"#{attribute(element, 'id')}"] = counts
        yield from self._items(element, self._named.get(("list-style", name)), counts, 1)

    def _list_style_of(self, paragraph: Any) -> str | None:
        return attribute(self._named.get(("style", attribute(paragraph, "style-name"))), "list-style-name")

    def _items(self, element: Any, style: Any, counts: dict[int, int], level: int) -> Iterator[str]:
        for item in element:
            is_numbered = name_of(item) == "list-item"
            for child in item:
                if name_of(child) == "list":
                    own = self._named.get(("list-style", attribute(child, "style-name")), style)
                    yield from self._items(child, own, counts, level + 1)
                elif is_numbered and name_of(child) in ("p", "h"):
                    label = _next_label(style, counts, level, attribute(item, "start-value"))
                    yield _labelled(label, self._inline(child))
                    is_numbered = False
                else:
                    yield from self._block(child)


def _rows(parent: Any) -> Iterator[Any]:
    for child in parent:
        if name_of(child) == "table-row":
            yield child
        else:
            yield from _rows(child)


def _labelled(label: str, text: str) -> str:
    return f"{label} {text}" if label else text


def _next_label(style: Any, counts: dict[int, int], level: int, restart: str | None) -> str:
    rules = {whole_number(attribute(rule, "level"), 0): rule for rule in (() if style is None else style)}
    rule = rules.get(level)
    count_item(counts, level, whole_number(attribute(rule, "start-value"), 1))
    counts[level] = whole_number(restart, counts[level])
    if not attribute(rule, "num-format"):
        return ""
    first = max(1, level + 1 - whole_number(attribute(rule, "display-levels"), 1))
    numbers = []
    for shown in range(first, level + 1):
        numbers.append(numeral(counts.setdefault(shown, 1), attribute(rules.get(shown), "num-format") or "1"))
    return f"{attribute(rule, 'num-prefix') or ''}{'.'.join(numbers)}{attribute(rule, 'num-suffix') or ''}".strip()
