"""A step's result as a list, for a fork to run over."""

import ast
import contextlib
import json
import re

from orchestrator.core.events import Outcome, ResultTable

_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")


def as_list(outcome: Outcome) -> list[str]:
    """A result's elements: its own list, its table's rows, a list written out as text, or else its lines."""
    listed = _list_in_data(outcome.data)
    if listed is not None:
        return [as_text(element) for element in listed]
    if outcome.items is not None:
        return list(outcome.items)
    if outcome.table:
        return _rows_of(outcome.table)
    lines = [line.strip() for line in outcome.value.split("\n") if line.strip() and not line.startswith("```")]
    for text in ("\n".join(lines), *lines[-1:]):
        written = _list_in(text)
        if written is not None:
            return [as_text(element) for element in written]
    return [_BULLET.sub("", line) for line in lines]


def _list_in_data(data: object) -> list[object] | None:
    """A typed result that is a list, or an object with exactly one."""
    values = data.values() if isinstance(data, dict) else [data]
    lists = [value for value in values if isinstance(value, list)]
    return lists[0] if len(lists) == 1 else None


def _rows_of(table: ResultTable) -> list[str]:
    if len(table.columns) == 1:
        return [as_text(row[0]) for row in table.rows]
    return [as_text(dict(zip(table.columns, row, strict=True))) for row in table.rows]


def _list_in(text: str) -> list[object] | None:
    """The list that `text` spells out, in JSON or in Python."""
    if not text.startswith("["):
        return None
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = parse(text)
            if isinstance(value, list):
                return value
    return None


def as_text(value: object) -> str:
    """A collection as JSON, and any other value as `str` gives it."""
    if isinstance(value, dict | list | tuple):
        with contextlib.suppress(TypeError, ValueError):
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)
