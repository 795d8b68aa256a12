"""Put back, for the user, what was taken out of results because it is private. No model may be given any of this."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from orchestrator.core.events import Outcome, Private, Reading, TurnEnded
from orchestrator.core.graph import Child, StepState
from orchestrator.core.state import Turn

OBJECTION = "A check objects to the query, for a reason that could show private values."

_Found = TypeVar("_Found", Outcome, Reading)


def has_private(turn: Turn) -> bool:
    return any(_private_in((part.outcome, *part.outcome.readings)) for part in _parts(turn))


def turn_for_user(turn: Turn) -> Turn:
    shown = copy.deepcopy(turn)
    privates = _private_in(part.outcome for part in _parts(turn))
    for part in _parts(shown):
        readings = tuple(_revealed(reading, _private_in([reading])) for reading in part.outcome.readings)
        part.outcome = replace(_revealed(part.outcome, privates), readings=readings)
    return shown


def ending_for_user(turn: Turn, ending: TurnEnded, basis: Iterable[Outcome]) -> TurnEnded:
    """No model could pass on the private results among `basis`, so those that the message lacks are added to it."""
    message = ending.message
    for private in _private_in(basis) if ending.stop == "Completed" else ():
        if private.stand_in not in message:
            message += f"\n\n{private.stand_in}"
    privates = _private_in(part.outcome for part in _parts(turn))
    return replace(ending, message=_text(message, privates), warnings=_warnings(ending.warnings, privates))


def how_for_user(found: Outcome | Reading) -> tuple[str, ...]:
    if found.table and found.table.private:
        return (*found.table.private.how, *found.how)
    return found.how


def _parts(turn: Turn) -> Iterator[StepState | Child]:
    for step in turn.graph.steps.values():
        yield step
        yield from step.children or ()
    for inner in turn.inner_turns():
        yield from _parts(inner)


def _private_in(results: Iterable[Outcome | Reading]) -> list[Private]:
    return [result.table.private for result in results if result.table and result.table.private]


def _revealed(found: _Found, privates: list[Private]) -> _Found:
    shown = replace(found, output=_text(found.output, privates), warnings=_warnings(found.warnings, privates))
    return replace(shown, table=found.table.for_user, how=how_for_user(found)) if found.table else shown


def _text(text: str, privates: list[Private]) -> str:
    for private in privates:
        text = text.replace(private.stand_in, private.output)
    return text


def _warnings(warnings: Iterable[str], privates: list[Private]) -> tuple[str, ...]:
    reasons: list[str] = []
    for private in privates:
        reasons += private.warnings
    shown: list[str] = []
    for warning in warnings:
        shown += reasons if warning == OBJECTION and reasons else [warning]
    return tuple(dict.fromkeys(shown))
