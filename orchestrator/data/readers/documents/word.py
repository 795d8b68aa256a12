"""Word, with tracked changes accepted, and with its headers, footers, text boxes, charts and notes."""

import io
import re
from collections.abc import Iterator
from typing import Any

from ..files import need
from .charts import chart_text
from .layout import WIDEST_SPAN, paragraphs, table_text, whole_number
from .markup import attribute, find, is_on, name_of, parse, value
from .word_numbers import Numbering

# `Fallback` repeats a text box for older programs, and `pPr` has tab stops that would pass for tabs.
_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rt"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_IN_FORMULAS = {"den": "/", "sup": "^", "sub": "_"}
_NOTES = {"footnoteReference": "footnotes", "endnoteReference": "endnotes"}
_RAISED = "\0"  # around raised text, until its paragraph is whole. XML cannot hold this character.


def read(data: bytes) -> str:
    package = need("docx", "python-docx").package.Package.open(io.BytesIO(data))
    return _Document(_related(package, "officeDocument")).text()


class _Document:
    def __init__(self, part: Any) -> None:
        self._part = part
        self._numbering = Numbering(self._xml("numbering"), self._xml("styles"))
        self._cited: list[tuple[str, str | None]] = []

    def text(self) -> str:
        body = find(parse(self._part.blob), "body")
        blocks = list(self._blocks(body, self._part))
        return paragraphs([*self._margins(body, "header"), *blocks, *self._notes(), *self._margins(body, "footer")])

    def _xml(self, kind: str) -> Any:
        part = _related(self._part, kind)
        return None if part is None else parse(part.blob)

    def _margins(self, body: Any, kind: str) -> list[str]:
        """Each once. Word keeps those for first and even pages even when they are switched off."""
        is_shown = {
            "first": any(is_on(section, "titlePg") for section in body.iter("{*}sectPr")),
            "even": is_on(self._xml("settings"), "evenAndOddHeaders"),
        }
        texts = []
        for reference in body.iter(f"{{*}}{kind}Reference"):
            part = self._part.related_parts.get(attribute(reference, "id"))
            if part is not None and is_shown.get(attribute(reference, "type") or "", True):
                texts.append(paragraphs(self._blocks(parse(part.blob), part)))
        return list(dict.fromkeys(texts))

    def _notes(self) -> Iterator[str]:
        notes = {}
        for kind in {kind for kind, _ in self._cited}:
            part = _related(self._part, kind)
            for note in () if part is None else parse(part.blob):
                notes[kind, attribute(note, "id")] = (note, part)
        for number, key in enumerate(list(self._cited), 1):
            if key in notes:
                yield f"^{number} {paragraphs(self._blocks(*notes[key])).strip()}"

    def _blocks(self, parent: Any, part: Any) -> Iterator[str]:
        for block in _within(parent, "p", "tbl"):
            if name_of(block) == "tbl":
                yield table_text(self._rows(block, part))
            else:
                yield from self._paragraph(block, part)

    def _paragraph(self, paragraph: Any, part: Any) -> Iterator[str]:
        is_deleted = any(find(paragraph, f"pPr/rPr/{mark}") is not None for mark in ("del", "moveFrom"))
        label = "" if is_deleted else self._numbering.label(paragraph)
        text = "".join(self._pieces(paragraph)).replace(_RAISED * 2, "")
        text = re.sub(f"{_RAISED}(.*?){_RAISED}", _raised, text, flags=re.DOTALL)
        yield f"{label} {text}" if label else text
        for inset in _within(paragraph, "txbxContent", "chart"):
            if name_of(inset) == "txbxContent":
                yield from self._blocks(inset, part)
            elif attribute(inset, "id") in part.related_parts:
                yield chart_text(part.related_parts[attribute(inset, "id")].blob)

    def _pieces(self, parent: Any) -> Iterator[str]:
        for child in parent:
            name = name_of(child)
            if name in _UNSEEN or name == "txbxContent" or is_on(child, "rPr/vanish"):
                continue
            if name == "t":
                is_raised = value(parent, "rPr/vertAlign") == "superscript"
                yield f"{_RAISED}{child.text or ''}{_RAISED}" if is_raised else child.text or ""
            elif name in _NOTES:
                self._cited.append((_NOTES[name], attribute(child, "id")))
                yield f"^{len(self._cited)}"
            else:
                yield _CHARACTERS.get(name) or _IN_FORMULAS.get(name, "")
                yield from self._pieces(child)

    def _rows(self, table: Any, part: Any) -> Iterator[list[str]]:
        above: list[str] = []
        for row in _within(table, "tr"):
            if find(row, "trPr/del") is not None:
                continue
            texts = [""] * _span(row, "trPr/gridBefore", 0)
            for cell in _within(row, "tc"):
                goes_on = find(cell, "tcPr/vMerge") is not None and value(cell, "tcPr/vMerge") != "restart"
                if goes_on and len(texts) < len(above):
                    texts.append(above[len(texts)])
                else:
                    texts.append(paragraphs(self._blocks(cell, part)))
                texts += [""] * (_span(cell, "tcPr/gridSpan", 1) - 1)
            above = texts
            yield texts


def _related(source: Any, kind: str) -> Any:
    for relation in source.rels.values():
        if relation.reltype.endswith(f"/{kind}") and not relation.is_external:
            return relation.target_part
    return None


def _within(parent: Any, *names: str) -> Iterator[Any]:
    """The outermost elements of these names, through whatever wraps them, such as a content control."""
    for child in parent:
        if name_of(child) in names:
            yield child
        elif name_of(child) not in _UNSEEN:
            yield from _within(child, *names)


def _span(element: Any, path: str, default: int) -> int:
    return min(whole_number(value(element, path), default), WIDEST_SPAN)


def _raised(found: re.Match[str]) -> str:
    return f"^{found[1]}" if found[1][:1].isdigit() else found[1]
