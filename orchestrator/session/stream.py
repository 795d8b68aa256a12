"""Pass a running turn's events from the engine's loop to whoever iterates over them."""

import asyncio
import contextlib
import json
import queue
import re
import weakref
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from dataclasses import dataclass
from typing import Any

from orchestrator import background
from orchestrator.core import events as ev
from orchestrator.core.result import Result, StepResult, steps_of
from orchestrator.core.state import State
from orchestrator.engine.planner.lines.syntax import message_in

_MESSAGE = re.compile(r'"message"\s*:\s*"((?:[^"\\]|\\u[0-9a-fA-F]{4}|\\[^u])*+)')
_PROGRESS = (ev.Planned, ev.StepStarted, ev.StepFinished, ev.ChecklistChanged)
_LINES_SO_FAR = 7
_REDRAW_DELAY = 0.05  # seconds
_REDRAW_DELAY_PER_STEP = 0.0002  # so that listing a large plan never takes most of the loop's time


@dataclass(frozen=True, slots=True)
class PlanChanged(ev.StreamItem):
    """The plan as it stands. It follows each `Planned` at once, and other changes after a moment.

    Beside the keys of a turn's JSON, each step has its `key`, as in a `job`, and its `links` and `forks_over`.
    """

    plan: tuple[StepResult, ...]


Item = ev.Event | ev.Signal | PlanChanged
Deliver = Callable[[Item], None]
TakeTurn = Callable[[Deliver], Coroutine[Any, Any, Result]]


def iterate(take_turn: TakeTurn) -> Generator[Item | Result, None, None]:
    items: queue.SimpleQueue[Item | None] = queue.SimpleQueue()
    turn = background.Task[Result]()
    turn.ended.add_done_callback(lambda _: items.put(None))
    with background.blocking():
        turn.start(take_turn(items.put))
        try:
            yield from iter(items.get, None)
            yield turn.ended.result()
        finally:
            turn.cancel_and_wait()


def iterate_async(take_turn: TakeTurn) -> AsyncGenerator[Item | Result, None]:
    turn = background.Task[Result]()

    async def generate() -> AsyncGenerator[Item | Result, None]:
        items: asyncio.Queue[Item | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def put(item: Item | None) -> None:
            with contextlib.suppress(RuntimeError):  # the caller's loop has closed
                loop.call_soon_threadsafe(items.put_nowait, item)

        turn.ended.add_done_callback(lambda _: put(None))
        turn.start(take_turn(put))
        try:
            while item := await items.get():
                yield item
            yield turn.ended.result()
        finally:
            turn.cancel()
            while not turn.ended.done():
                await items.get()

    # After `break`, asyncio closes a generator only when it next has time, which may be after the next request.
    generator = generate()
    weakref.finalize(generator, turn.cancel)
    return generator


class Watcher:
    """An observer that delivers the recorded events, and with `transient` the signals and the plan too."""

    def __init__(self, state: State, deliver: Deliver, transient: bool) -> None:
        self._state, self._deliver, self._transient = state, deliver, transient
        self._redraw: asyncio.TimerHandle | None = None
        self._is_first = True

    def __call__(self, event: ev.Event | ev.Signal) -> None:
        if isinstance(event, ev.Signal):
            if self._transient:
                self._deliver(event)
            return
        self._deliver(event)
        if not self._transient:
            return
        is_resumed, self._is_first = self._is_first and not isinstance(event, ev.TurnStarted), False
        if is_resumed or _is_new_plan(event):
            self._deliver_plan()
        elif isinstance(ev.innermost(event), _PROGRESS) and not self._redraw:
            delay = _REDRAW_DELAY + _REDRAW_DELAY_PER_STEP * len(self._state.turn.graph.steps)
            self._redraw = asyncio.get_running_loop().call_later(delay, self._deliver_plan)
        elif isinstance(event, ev.TurnEnded):
            self._cancel_redraw()

    def _deliver_plan(self) -> None:
        self._cancel_redraw()
        self._deliver(PlanChanged(steps_of(self._state.turn, None)))

    def _cancel_redraw(self) -> None:
        if self._redraw:
            self._redraw.cancel()
            self._redraw = None


def _is_new_plan(event: ev.Event) -> bool:
    """A fork may have a thousand nested plans, so those can wait for the next redrawing."""
    if isinstance(event, ev.Nested):
        return event.job.index is None and _is_new_plan(event.event)
    return isinstance(event, ev.Planned)


def message_so_far(reply: str) -> str:
    """The part of the Planner's unfinished reply that is meant for the user."""
    if said := message_in(reply):
        return said[1]
    found = _MESSAGE.search(reply)
    with contextlib.suppress(ValueError):
        return str(json.loads(f'"{found[1]}"', strict=False)) if found else ""
    return ""


def result_so_far(outcome: ev.Outcome) -> str:
    """The start of a table that an action gave, to show while its step is still checking it."""
    if not outcome.table or outcome.table.private or outcome.check == "disputed":
        return ""
    return "\n".join(outcome.output.split("\n")[:_LINES_SO_FAR])
