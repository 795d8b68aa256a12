"""How a step, or one item of a fork, is put to the reader."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrator.core.plan import USER
from orchestrator.core.result import ChildResult, StepResult
from orchestrator.engine.approval import was_refused

PAGE_ITEMS = 25


@dataclass(frozen=True, slots=True)
class Look:
    label: str
    icon: str
    tone: str = ""


_DONE = Look("Done", "check", "good")
_FAILED = Look("Failed", "close", "bad")
_REFUSED = Look("Not approved", "lock")
_LOOKS = {
    "done": _DONE,
    "failed": _FAILED,
    "running": Look("Running", "spin", "busy"),
    "pending": Look("Waiting", "wait"),
    "skipped": Look("Skipped", "skip"),
    "interrupted": Look("Stopped", "stop"),
    "cancelled": Look("Not run", "minus"),
}


def look_of(part: StepResult | ChildResult) -> Look:
    if part.status == "failed" and was_refused(part.result):
        return _REFUSED
    if isinstance(part, StepResult) and part.status == "done":
        looks = {look_of(child) for child in part.children or ()}
        if _FAILED in looks:
            return Look("Partly failed", "alert", "care")
        if looks & {_REFUSED, _LOOKS["interrupted"], _LOOKS["cancelled"]}:
            return Look("Partly done", "alert", "care")
    return _LOOKS[part.status]


def tally(step: StepResult) -> str:
    """Of a fork's items: "3 done, 1 failed"."""
    counts = Counter(look_of(child).label.lower() for child in step.children or ())
    return ", ".join(f"{count:,} {label}" for label, count in counts.items())


def work_in(steps: Sequence[StepResult]) -> list[StepResult]:
    return [step for step in steps if step.send_to != USER]


def item_place(place: str, index: int) -> str:
    """A place names a step in its turn, for addresses and ids. That of one of the turn's own steps is its key."""
    return f"{place}-{index}"


def inside(place: str) -> str:
    """What comes before the keys of the steps that a team or a workflow took for the step at `place`."""
    return f"{place}-in-"


def by_place(steps: Sequence[StepResult], within: str = "") -> Iterator[tuple[str, StepResult]]:
    """At every depth."""
    for step in steps:
        place = f"{within}{step.key}"
        yield place, step
        yield from by_place(step.steps or (), inside(place))
        for child in step.children or ():
            yield from by_place(child.steps or (), inside(item_place(place, child.work_index)))


def has_trouble(steps: Sequence[StepResult]) -> bool:
    return any(look_of(step) != _DONE for step in work_in(steps))


def is_only_refused(steps: Sequence[StepResult]) -> bool:
    looks = {look_of(step) for step in steps}
    return _REFUSED in looks and _FAILED not in looks


def branches(steps: Sequence[StepResult]) -> bool:
    """Whether a drawing would say more than a list."""
    work = work_in(steps)
    needed = Counter(link.key for step in work for link in step.links)
    return any(len(step.links) > 1 for step in work) or any(count > 1 for count in needed.values())
