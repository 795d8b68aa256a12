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
        return "\n".join(f"{name}: {cell_text(cell, ROOM)}" for name, cell in zip(names, table.rows[0], strict=True))
    rows, room = [names], ROOM
    for row in table.rows[:MOST_ROWS]:
        rows.append([cell_text(cell) for cell in row])
        if (room := room - sum(map(len, rows[-1]))) < 0:
            break
    rows = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]
    lines.insert(1, f"|{'|'.join('-' * (width + 2) for width in widths)}|")
    if left_out := table.total_rows - len(rows) + 1:
        lines.append(f"... and {counted(left_out, 'more row')}, of {table.total_rows:,} in all.")
    elif table.total_rows > FEW_ROWS:
        lines.append(f"\n{table.total_rows} rows.")
    return "\n".join(lines)


def as_data(table: ResultTable) -> str:
    """Its rows as CSV, for later steps, if the message leaves any of them out or shortens a cell."""
    lengths = [len(cell_text(cell, ROOM + 1)) for row in table.rows for cell in row]
    if table.total_rows <= MOST_ROWS and sum(lengths) <= ROOM // 2 and max(lengths, default=0) <= LONGEST_CELL:
        return ""
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([table.columns, *table.rows])
    return text.getvalue().rstrip("\n")
