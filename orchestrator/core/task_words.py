"""A task as its reader is shown it, in the terminal and on the page."""

import contextlib
import re
from collections.abc import Mapping
from typing import Any

from orchestrator.core.fields import value_of
from orchestrator.core.plan import Node, as_words, fields_in, fill
from orchestrator.core.step_state import StepState
from orchestrator.errors import StepError

_LONGEST_VALUE = 80  # characters
_EACH_ITEM = "‹each item›"


def for_reader(task: str) -> str:
    """With words in place of what is filled in when the step runs."""
    return fill(task, "{input}", _EACH_ITEM, _stand_ins(task))


def task_of(node: Node, steps: Mapping[int, StepState], request: str, item: str | None = None) -> str:
    """With the short values that the other `steps` have given so far, and words for the rest."""
    known: dict[Any, str] = {}
    for link in node.links if "{result:" in node.task else ():
        other = steps[link.key]
        if other.status != "done" or other.children is not None:
            continue
        known[link.id] = other.outcome.text
        for field in fields_in(node.task):
            if field.step == link.id:
                with contextlib.suppress(StepError):  # the step itself fails with that
                    known[field] = as_words(value_of(field, other.outcome))
    short = {name: text for name, text in known.items() if _is_short(text)}
    return fill(node.task, request, item or _EACH_ITEM, _stand_ins(node.task) | short | node.params)


def _stand_ins(task: str) -> dict[Any, str]:
    words: dict[Any, str] = {field: f"‹{field.name} from step {field.step}›" for field in fields_in(task)}
    return words | {int(id): f"‹the result of step {id}›" for id in re.findall(r"\{result:(\d{1,9})\}", task)}


def _is_short(text: str) -> bool:
    return len(text) <= _LONGEST_VALUE and "\n" not in text
