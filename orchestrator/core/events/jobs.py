"""The words for a worker's jobs and actions."""

from dataclasses import dataclass
from typing import Literal

Ending = Literal["done", "failed", "cancelled", "interrupted", "skipped"]
Verdict = Literal["yes", "no", "always"]
# The kinds of action that only read. The warnings of a trial are its worker's to pass on or not.
READS = ("look", "trial")
# Code that a model runs to see something. It may have effects, so it is approved and recorded as any other code is.
PYTHON_LOOK = "python look"


@dataclass(frozen=True, slots=True)
class Job:
    """One dispatch to a worker: a step, or with `index` one child of a forked step."""

    key: int
    index: int | None = None


@dataclass(frozen=True, slots=True)
class Item:
    """An entry of a worker's own checklist."""

    task: str
    status: str
