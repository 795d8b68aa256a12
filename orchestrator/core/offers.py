"""A result's readings in brief, for a list under the answer."""

from orchestrator.core.answer import cell_text
from orchestrator.core.cells import shown_rows
from orchestrator.core.events import ResultTable
from orchestrator.core.plan import USER
from orchestrator.core.result import ReadingResult, Result
from orchestrator.text import counted, one_line

_MOST_ROWS = 4
_LONGEST = 200  # characters


def headline(result: Result, reading: ReadingResult) -> str:
    """What it comes to, on one line. Where the plan had several steps, it says which one it is for."""
    steps = [step for step in result.plan if step.send_to != USER]
    if len(steps) == 1 and steps[0].children is None:
        return _in_brief(reading)
    return f'For "{one_line(reading.task, 60)}": {_in_brief(reading)}'


def explanation(reading: ReadingResult) -> str:
    return reading.difference or " ".join(reading.how)


def _in_brief(reading: ReadingResult) -> str:
    table = reading.tables[-1]
    if table["total_rows"] <= 1:
        return one_line(reading.message.replace("\n", ", ").removesuffix("."), _LONGEST)
    found = ResultTable(tuple(table["columns"]), tuple(table["rows"]), table["total_rows"])
    rows = [", ".join(row) for row in shown_rows(found, _MOST_ROWS, cell_text(None))]
    if len(rows) < table["total_rows"]:
        rows.append("...")
    return f"{one_line('; '.join(rows), _LONGEST)} ({counted(table['total_rows'], 'row')})"
