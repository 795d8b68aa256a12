"""A result as text."""

import csv
import io

from orchestrator.core.answer import LONGEST_CELL, cell_text
from orchestrator.core.events import ResultTable
from orchestrator.text import counted, one_line

FEW_ROWS = 5  # these need no counting
MOST_ROWS = 100
ROOM = 6000  # characters


def as_message(table: ResultTable) -> str:
    """One row as labelled values, and more as a Markdown table."""
    if not table.rows:
        return "No rows match."
    names = [one_line(name, 60) for name in table.columns]
    if table.total_rows == 1:
        cells = zip(names, table.rows[0], strict=True)
        return "\n".join(f"{name}: {cell_text(cell, ROOM)}" for name, cell in cells)
    rows = _rows_that_fit(table)
    lines = _markdown_lines([names, *rows])
    left_out = table.total_rows - len(rows)
    if left_out:
        lines.append(f"... and {counted(left_out, 'more row')}, of {table.total_rows:,} in all.")
    elif table.total_rows > FEW_ROWS:
        lines.append(f"\n{table.total_rows} rows.")
    return "\n".join(lines)


def _rows_that_fit(table: ResultTable) -> list[list[str]]:
    rows = []
    room = ROOM
    for row in table.rows[:MOST_ROWS]:
        cells = [cell_text(cell) for cell in row]
        rows.append(cells)
        room -= sum(map(len, cells))
        if room < 0:
            break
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


def as_data(table: ResultTable) -> str:
    """Its rows as CSV, for later steps, if the message leaves any of them out or shortens a cell."""
    if _fits_message(table):
        return ""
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
