"""PowerPoint: each slide's text, tables, charts and speaker's notes."""

import io
import re
from collections.abc import Iterator
from typing import Any

from ..files import need
from .charts import chart_text
from .layout import Cell, count_item, numeral, on_grid, paragraphs, table_text, whole_number
from .markup import attribute, find

_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


def read(data: bytes) -> list[str]:
    return [_slide(slide) for slide in need("pptx", "python-pptx").Presentation(io.BytesIO(data)).slides]


def _slide(slide: Any) -> str:
    """A hidden slide is empty, so that the others keep their numbers."""
    if slide.element.get("show") in ("0", "false"):
        return ""
    notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    return paragraphs([*_texts(slide.shapes), notes.text if notes else ""])


def _texts(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        if attribute(shape.element.find("*/{*}cNvPr"), "hidden") in ("1", "true"):
            continue
        yield from _texts(getattr(shape, "shapes", ()))
        if shape.has_text_frame:
            yield "\n".join(_lines(shape.text_frame))
        if getattr(shape, "has_table", False):
            yield table_text(on_grid(_cells(row) for row in shape.table.rows))
        if getattr(shape, "has_chart", False):
            yield chart_text(shape.chart_part.blob)


def _cells(row: Any) -> list[Cell]:
    shown = [cell for cell in row.cells if not cell.is_spanned]
    return [Cell(" ".join(_lines(cell.text_frame)), cell.span_width, cell.span_height) for cell in shown]


def _lines(frame: Any) -> Iterator[str]:
    counts: dict[int, int] = {}
    schemes: dict[int, tuple[str, int]] = {}
    for paragraph in frame.paragraphs:
        text = _text(paragraph._p)
        if not text.strip():
            yield text
            continue
        level = paragraph.level
        rule = find(paragraph._p, "pPr/buAutoNum")
        kind, start = attribute(rule, "type") or "", whole_number(attribute(rule, "startAt"), 1)
        if schemes.get(level) != (kind, start):
            counts.pop(level, None)
        schemes[level] = (kind, start)
        count_item(counts, level, start)
        yield f"{_label(counts[level], kind)} {text}" if kind else text


def _text(paragraph: Any) -> str:
    text, was_raised = "", False
    for run in paragraph.content_children:
        is_raised = whole_number(attribute(find(run, "rPr"), "baseline"), 0) > 0
        if is_raised and not was_raised and run.text[:1].isdigit():
            text += "^"
        text += run.text.replace("\v", "\n")
        was_raised = is_raised
    return text


def _label(number: int, kind: str) -> str:
    """`kind` is such as `romanLcParenBoth`."""
    punctuation = re.search("|".join(_PUNCTUATION), kind)
    form = _PUNCTUATION[punctuation[0]] if punctuation else "{}."
    return form.format(numeral(number, _STYLES.get(kind[:7], "1")))
