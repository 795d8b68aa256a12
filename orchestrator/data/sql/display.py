"""A result as text."""

import csv
import io
import sys
from collections.abc import Sequence

from orchestrator.core.answer import LONGEST_CELL, cell_text
from orchestrator.core.cells import shown_rows
from orchestrator.core.events import ResultTable
from orchestrator.core.joining import evidence_in
from orchestrator.text import counted, one_line

FEW_ROWS = 5  # these need no counting
MOST_ROWS = 100
ROOM = 6000  # characters


def as_message(table: ResultTable, whose: str = "") -> str:
    """For a reader. `whose` names what a lone row is about."""
    rows = shown_rows(table, MOST_ROWS, cell_text(None), ROOM if table.total_rows == 1 else LONGEST_CELL)
    return _laid_out(table, table.headings, rows, whose)


def as_whole_table(table: ResultTable) -> str:
    """A fork's typed results in Markdown, with no row or value cut, and without their quotes and pages."""
    width = len(table.columns) - len(evidence_in(table.columns))  # those come last
    rows = [list(table.headings), *shown_rows(table, len(table.rows), cell_text(None), sys.maxsize)]
    return "\n".join(_markdown_lines([row[:width] for row in rows]))


def _laid_out(table: ResultTable, headings: Sequence[str], rows: list[list[str]], whose: str) -> str:
    """One row as labelled values, and more as a Markdown table."""
    if not rows:
        return "No rows match."
    names = [one_line(name, 60) for name in headings]
    if table.total_rows == 1:
        lines = [f"{name}: {cell}" for name, cell in zip(names, rows[0], strict=True)]
        if whose:
            lines[0] += f" ({whose})"
        return "\n".join(lines)
    rows = _rows_that_fit(rows)
    lines = _markdown_lines([names, *rows])
    left_out = table.total_rows - len(rows)
    if left_out:
        lines.append(f"... and {counted(left_out, 'more row')}, of {table.total_rows:,} in all.")
    elif table.total_rows > FEW_ROWS:
        lines.append(f"\n{table.total_rows} rows.")
    return "\n".join(lines)


def _rows_that_fit(rows: list[list[str]]) -> list[list[str]]:
    room = ROOM
    for count, row in enumerate(rows, 1):
        room -= sum(map(len, row))
        if room < 0:
            return rows[:count]
    return rows


def _markdown_lines(rows: list[list[str]]) -> list[str]:
    """The first row is the header."""
    rows = [_escaped(row) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        padded = " | ".join(map(str.ljust, row, widths))
        lines.append(f"| {padded} |")
    rule = "|".join("-" * (width + 2) for width in widths)
    lines.insert(1, f"|{rule}|")
    return lines


def _escaped(row: list[str]) -> list[str]:
    return [cell.replace("|", "\\|") for cell in row]


def as_data(table: ResultTable, whose: str = "") -> str:
    """For later steps, with the columns' own names and plain numbers. It is CSV if a message would cut anything."""
    if _fits_message(table):
        rows = [list(map(cell_text, row)) for row in table.rows]
        return _laid_out(table, table.columns, rows, whose)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([table.columns, *table.rows])
    return text.getvalue().rstrip("\n")


def _fits_message(table: ResultTable) -> bool:
    if table.total_rows > MOST_ROWS:
        return False
    lengths = []
    for row in table.rows:
        lengths += [len(cell_text(cell, ROOM + 1)) for cell in row]
    return sum(lengths) <= ROOM // 2 and max(lengths, default=0) <= LONGEST_CELL
