"""A task as its reader is shown it, in the terminal and on the page."""

import re
from collections.abc import Sequence
from typing import Any

from orchestrator.core.events import Outcome
from orchestrator.core.fields import value_of
from orchestrator.core.plan import as_words, fields_in, fill
from orchestrator.core.result import StepResult

_LONGEST_VALUE = 80  # characters


def for_reader(task: str) -> str:
    """With words in place of what is filled in when the step runs."""
    task = re.sub(r"\{result:(\d+)\.([^{}]+)\}", r"‹\2 from step \1›", task)
    task = re.sub(r"\{result:(\d+)\}", r"‹the result of step \1›", task)
    return task.replace("{item}", "‹each item›")


def task_of(step: StepResult, steps: Sequence[StepResult]) -> str:
    """With the short values that the other `steps` have given so far, and words for the rest."""
    ids = {link.key: link.id for link in step.links}
    known: dict[Any, str] = {}
    for other in steps:
        if other.key not in ids or other.status != "done" or other.children is not None:
            continue
        known[ids[other.key]] = other.result
        for field in fields_in(step.task):
            if field.step == ids[other.key] and other.data is not None:
                known[field] = as_words(value_of(field, Outcome(data=other.data)))
    short = {name: text for name, text in known.items() if _is_short(text)}
    return for_reader(fill(step.task, "{input}", None, short))


def _is_short(text: str) -> bool:
    return len(text) <= _LONGEST_VALUE and "\n" not in text
