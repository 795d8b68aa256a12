"""Hold a turn to `limits.cost`, before each call and with calls that run side by side."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from weakref import WeakKeyDictionary

from orchestrator.core.events import Usage
from orchestrator.core.state import State, Turn
from orchestrator.core.state.spending import Spending
from orchestrator.errors import CostLimit
from orchestrator.models.base import Request
from orchestrator.models.prices import cost_of
from orchestrator.models.spec import ModelSpec

EXPECTED_REPLY = 500  # tokens, where neither `max_tokens` nor an earlier reply says more

_reserved: WeakKeyDictionary[Spending, float] = WeakKeyDictionary()  # for the calls that are under way


@contextlib.asynccontextmanager
async def within_budget(state: State, spec: ModelSpec, request: Request) -> AsyncIterator[None]:
    """Raises CostLimit if this call is expected to pass the limit. It waits for calls that might take it there."""
    limit, turn, expected = state.rules.limits.cost, state.turn, 0.0
    while limit is not None and (expected := _expected(turn, spec, request)):
        spent = turn.spending.dollars
        if spent + expected > limit:
            raise CostLimit(
                f"The turn has cost ${spent:.4f}, and the next call, at about ${expected:.4f}, would take it "
                f"past its limit of ${limit:g} (limits.cost)."
            )
        if spent + round(_reserved.get(turn.spending, 0), 10) + expected <= limit:
            break
        await asyncio.sleep(0.02)
    _reserved[turn.spending] = _reserved.get(turn.spending, 0) + expected
    try:
        yield
    finally:
        _reserved[turn.spending] -= expected


def _expected(turn: Turn, spec: ModelSpec, request: Request) -> float:
    """No less than this model's dearest call in the turn, which covers long reasoning."""
    usage = Usage(1, request.size, 0, spec.max_tokens or EXPECTED_REPLY)
    return max(cost_of(spec, usage, cache_writes=request.size) or 0, turn.spending.dearest.get(spec.name, 0))
