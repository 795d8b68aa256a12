"""The fields of a step's result, and the conditions that test them."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

from orchestrator.core.events import Outcome, ResultTable
from orchestrator.core.plan import Field, When, conditions_in
from orchestrator.errors import StepError, did_you_mean
from orchestrator.text import counted, one_line, some


def value_of(field: Field, outcome: Outcome) -> Any:
    """None if a typed result left the field out. Raises StepError if the result has no such thing."""
    if outcome.data is not None:
        return _inside(outcome.data, field.name)
    if outcome.table:
        return _cell(field, outcome.table)
    with contextlib.suppress(ValueError, RecursionError):
        written = json.loads(outcome.value)
        if isinstance(written, dict) and (field.name in written or field.name.partition(".")[0] in written):
            return _inside(written, field.name)
    raise StepError(f"The result of step {field.step} has no field {field.name!r}. Give that step an `output` with it.")


def _inside(data: Any, name: str) -> Any:
    if isinstance(data, list):
        return [_inside(element, name) for element in data]
    if not isinstance(data, dict):
        return None
    outer, dot, inner = name.partition(".")
    if name in data or not dot:
        return data.get(name)
    return _inside(data.get(outer), inner)


def _cell(field: Field, table: ResultTable) -> Any:
    if field.name in table.private_columns:
        raise StepError(f"{field} rests on a private column, so no step can be given it or test it.")
    if field.name not in table.columns:
        hint = did_you_mean(field.name, table.columns) or f" It has: {some(table.columns) or 'only private ones'}."
        raise StepError(f"The table of step {field.step} has no column {field.name!r}.{hint}")
    if table.total_rows != 1:
        rows = counted(table.total_rows, "row")
        raise StepError(f"The table of step {field.step} has {rows}, and {field} needs exactly one.")
    return table.rows[0][table.columns.index(field.name)]


def as_words(value: Any) -> str:
    """A field's value, as a task holds it."""
    if value is None:
        return ""
    return value if isinstance(value, str) else _as_json(value)


def why_not(when: When | None, outcomes: Mapping[int, Outcome | None]) -> str:
    """Why the conditions do not hold, if they do not. Raises StepError.

    `outcomes` has None for a step that was skipped. It lacks one that a rerun left out, whose test then stands.
    """
    for field, values in conditions_in(when).items():
        if field.step not in outcomes:
            continue
        outcome = outcomes[field.step]
        if outcome is None:
            return f"It tests {field}, and step {field.step} was skipped."
        value = value_of(field, outcome)
        if value not in values:
            wanted = " or ".join(map(_as_json, values))
            return f"It runs when {field} is {wanted}, and that was {one_line(_as_json(value), 100)}."
    return ""


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
