"""An answer in its parts, so that prose is shown as Markdown, a query's result as a table, and output as it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from orchestrator.core.elements import as_text
from orchestrator.core.events import Job, ResultTable, TurnEnded
from orchestrator.core.graph import StepState
from orchestrator.core.state import Turn
from orchestrator.text import one_line

LONGEST_CELL = 200  # characters
_MOST_COMPARED = 50  # steps
_HEADING_END = "):\n"  # in a rerun's report. The words before it are those of the release that recorded it.


@dataclass(frozen=True, slots=True)
class Part:
    kind: Literal["prose", "output", "table"]
    text: str
    table: ResultTable | None = None


def parts_of(turn: Turn, ending: TurnEnded, last_table: ResultTable | None) -> tuple[Part, ...]:
    """They follow from where each piece of the message came from. `last_table` is added if the message lacks it."""
    parts = list(_split(turn, ending))
    if (
        last_table
        and last_table.total_rows > 1
        and turn.consultation.reply
        and all(part.table is None for part in parts)
    ):
        parts.append(Part("table", "", last_table))
    return tuple(parts)


def _split(turn: Turn, ending: TurnEnded) -> Iterator[Part]:
    done = [step for step in turn.graph.work() if step.status == "done" and step.outcome.output][-_MOST_COMPARED:]
    queries = [step for step in done if not step.outcome.artifacts]
    rest = ending.message
    while True:
        heading = _rerun_heading(turn, rest, done)
        if heading:
            yield Part("output", heading.rstrip("\n"))
            rest = rest.removeprefix(heading)
        step = _step_that_opens(rest, done)
        if step is None:
            break
        text, table = step.outcome.output, step.outcome.table
        if table and step.outcome.artifacts:  # the text says what was made of the table
            yield Part("output", text)
            if not any(each.outcome.table == table and each.outcome.output in ending.message for each in queries):
                yield Part("table", "", table)
        elif table and (table.total_rows > 1 or table.is_joined):
            yield Part("table", text, table)
        elif _is_prose(turn, step):
            yield Part("prose", text)
        else:
            yield Part("output", text)
        rest = rest[len(text) + 2 :]
    if rest:
        yield Part("prose" if turn.consultation.reply and ending.stop != "TaskFailure" else "output", rest)


def _rerun_heading(turn: Turn, message: str, steps: list[StepState]) -> str:
    """What a rerun's report says before the next result."""
    if not turn.opening.rerun:
        return ""
    headings = []
    for step in steps:
        before, found, _ = message.partition(_HEADING_END + step.outcome.output)
        if found:
            headings.append(before + _HEADING_END)
    return min(headings, key=len, default="")


def _step_that_opens(message: str, steps: list[StepState]) -> StepState | None:
    """The first whose output is the message's opening paragraphs."""
    for step in steps:
        if f"{message}\n\n".startswith(f"{step.outcome.output}\n\n"):
            return step
    return None


def _is_prose(turn: Turn, step: StepState) -> bool:
    """Whether it is a model's reply, as it was written."""
    job = Job(step.node.key, None if step.children is None else 0)
    run = turn.jobs.finished.get(job)
    if run is None or any(action.kind in ("python", "bash", "sql") for action in run.actions):
        return False
    return any(turn.graph.part(job).outcome.output in call.reply for call in run.calls)


def cell_text(cell: Any, limit: int = LONGEST_CELL) -> str:
    if isinstance(cell, float):
        rounded = round(cell, 4) if abs(cell) >= 0.1 else float(f"{cell:.4g}")
        return repr(rounded).removesuffix(".0")
    if cell is None:
        return "(none)"
    return one_line(as_text(cell), limit)
