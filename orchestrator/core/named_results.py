"""The names by which a session's results stay available, such as `turn2_result1` for step 1 of turn 2.

They follow from the transcript alone, so a resume, a fork and a rerun give each result the name that it had.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from orchestrator.core.events import Outcome, ResultTable
from orchestrator.core.plan import fill
from orchestrator.core.state import Turn
from orchestrator.text import counted, one_line

# A plan file cannot know its turn's number, so it calls a prerequisite's result `step1_result`.
NAME = re.compile(r"\b(?:turn\d+_result\d+(?:_\d+)?|step\d+_result)\b", re.IGNORECASE)
MOST_LISTED = 8  # in one prompt


@dataclass(frozen=True)
class NamedResult:
    name: str
    task: str
    outcome: Outcome
    key: int  # of its step

    @cached_property
    def table(self) -> ResultTable | None:
        """A query's, or the DataFrame that code ended with."""
        return self.outcome.table or _table_of(self.outcome.items or ())

    @property
    def kind(self) -> str:
        """Its type in Python."""
        if self.table:
            return "DataFrame"
        return "str" if self.outcome.items is None else "list"

    @property
    def plain_value(self) -> str | list[str]:
        """What code is given, unless it is a table."""
        return self.outcome.value if self.outcome.items is None else list(self.outcome.items)

    @property
    def summary(self) -> str:
        """One line for a prompt."""
        table, items = self.table, self.outcome.items
        kind = "text"
        if table:
            kind = f"{counted(table.total_rows, 'row')} of {one_line(', '.join(table.columns), 200)}"
        elif items is not None:
            kind = f"a list of {len(items):,}"
        return f"{self.name} ({kind}): {one_line(self.task, 120)}"


def _table_of(items: Sequence[str]) -> ResultTable | None:
    """If they are JSON objects that all have the same keys."""
    try:
        records = [json.loads(item, parse_constant=lambda _: None) for item in items]
    except (ValueError, RecursionError):
        return None
    if not records or not all(isinstance(each, dict) and each and each.keys() == records[0].keys() for each in records):
        return None
    columns = tuple(records[0])
    rows = tuple(tuple(map(record.get, columns)) for record in records)
    return ResultTable(columns, rows, len(rows))


def results_of(turn: Turn) -> list[NamedResult]:
    """A step whose id an earlier one of the turn had gets `_2`, and so on."""
    results = []
    uses: Counter[int] = Counter()
    for step in turn.graph.work():
        node, outcome = step.node, step.outcome
        if step.status != "done" or outcome.missing or outcome.question or outcome.steps:
            continue
        uses[node.id] += 1
        name = f"turn{turn.number}_{node.variable}"
        if uses[node.id] > 1:
            name += f"_{uses[node.id]}"
        is_all_private = outcome.table is not None and not outcome.table.columns
        if not is_all_private:
            results.append(NamedResult(name, fill(node.task, turn.request, None, node.params), outcome, node.key))
    return results


def worth_listing(turns: Iterable[Turn]) -> list[NamedResult]:
    """The latest few. A step that drew or saved a table only carries on another's."""
    results: list[NamedResult] = []
    for turn in turns:
        results += [each for each in results_of(turn) if not (each.outcome.table and each.outcome.artifacts)]
    return results[-MOST_LISTED:]


def names_in(text: str) -> list[str]:
    return list(dict.fromkeys(name.lower() for name in NAME.findall(text)))


def files_written(turns: Iterable[Turn]) -> list[str]:
    """By the session's steps, the latest last."""
    written: dict[str, None] = {}
    for turn in turns:
        for name in turn.artifacts:
            written.pop(name, None)
            written[name] = None
    return list(written)
