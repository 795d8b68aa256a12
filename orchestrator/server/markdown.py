"""A turn's answer as Markdown, for clients that show only text."""

from collections.abc import Iterator
from typing import Any

from orchestrator import Result
from orchestrator.core.answer import cell_text
from orchestrator.core.cells import shown_rows
from orchestrator.core.events import ResultTable
from orchestrator.core.offers import explanation, headline
from orchestrator.session.export.documents import as_prose
from orchestrator.text import counted

_ROWS_IN_REPLY = 50


def paragraphs_of(result: Result, *, was_picked: bool) -> Iterator[str]:
    """The message, any table that it does not show, what is in dispute, and the other readings."""
    yield result.message
    shown = [[*map(list, part.table.rows[:5])] for part in result.parts if part.table and part.text]
    for table in result.tables:
        described = _described(table, result)
        if table["rows"][:5] not in shown and not _is_stated(described, result.message):
            yield _as_markdown(described)
    if result.check == "disputed":
        yield f"**Disputed.** {as_prose(' '.join(result.warnings))}"
    elif result.warnings and was_picked:
        yield as_prose(" ".join(result.warnings))
    if result.readings:
        yield _as_list(result)


def _as_list(result: Result) -> str:
    lines = ["Other readings. Reply `/pick N` to take one.", ""]
    for number, reading in enumerate(result.readings, 1):
        text = " ".join([f"{headline(result, reading)}.", explanation(reading), *reading.warnings])
        lines.append(f"{number}. {as_prose(text)}")
    return "\n".join(lines)


def _described(table: dict[str, Any], result: Result) -> ResultTable:
    """With its labels, if it is one that the answer shows."""
    plain = ResultTable(tuple(table["columns"]), tuple(map(tuple, table["rows"])), table["total_rows"])
    for part in result.parts:
        if part.table and (part.table.columns, part.table.rows[:5]) == (plain.columns, plain.rows[:5]):
            return part.table
    return plain


def _is_stated(table: ResultTable, message: str) -> bool:
    message += message.replace(",", "")
    for row, texts in zip(table.rows, shown_rows(table, len(table.rows)), strict=True):
        for cell, text in zip(row, texts, strict=True):
            if not any(spelling in message for spelling in (text, cell_text(cell), str(cell))):
                return False
    return True


def _as_markdown(table: ResultTable) -> str:
    rows = [table.headings, *shown_rows(table, _ROWS_IN_REPLY, cell_text(None))]
    lines = [f"| {' | '.join(_cell(cell) for cell in row)} |" for row in rows]
    lines.insert(1, "|" + "---|" * len(table.columns))
    left_out = table.total_rows - len(rows) + 1
    return "\n".join(lines) + (f"\n\n... and {counted(left_out, 'more row')}." if left_out else "")


def _cell(text: str) -> str:
    return as_prose(text).replace("|", "\\|")
