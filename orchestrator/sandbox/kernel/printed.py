"""The tables that a cell says it printed. Generated code could have written the report, so its shape is checked."""

from typing import Any

from orchestrator.core.events import Outcome, PrintedTable, ResultTable
from orchestrator.core.events.outcome import Form


def printed_tables(reported: Any, outcome: Outcome) -> tuple[PrintedTable, ...]:
    """Those whose text can be found in the output."""
    found = []
    for each in reported if isinstance(reported, list) else ():
        match each:
            case {"text": str(text), "columns": list(columns), "rows": list(rows), "total_rows": int(total)}:
                text = text.rstrip()
                if text == outcome.whole:  # the output is that, shortened
                    text = outcome.output
                if text and text in outcome.output and all(_is_row(row, len(columns)) for row in rows):
                    forms = tuple(map(_form_of, zip(*rows, strict=True)))
                    table = ResultTable(tuple(map(str, columns)), tuple(map(tuple, rows)), total, forms=forms)
                    found.append(PrintedTable(text, table))
    return tuple(found)


def _is_row(row: Any, width: int) -> bool:
    return isinstance(row, list) and len(row) == width and not any(isinstance(cell, list | dict) for cell in row)


def _form_of(column: tuple[Any, ...]) -> Form:
    """Where the code has rounded, the reader is shown that many decimals."""
    return "exact" if any(isinstance(cell, float) and not cell.is_integer() for cell in column) else ""
