"""Hold a turn to `limits.cost`, before each call and with calls that run side by side."""

import contextlib
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from orchestrator.core.events import Usage
from orchestrator.core.state import State, Turn
from orchestrator.errors import CostLimit
from orchestrator.models.base import Request
from orchestrator.models.prices import cost_of
from orchestrator.models.spec import ModelSpec

EXPECTED_REPLY = 500  # tokens, where neither `max_tokens` nor an earlier reply says more

_reserved: WeakKeyDictionary[State, float] = WeakKeyDictionary()  # for the calls that are under way


@contextlib.contextmanager
def within_budget(state: State, spec: ModelSpec, request: Request) -> Iterator[None]:
    """Raises CostLimit if this call is expected to pass the limit."""
    limit = state.rules.limits.cost
    expected = 0.0 if limit is None else _expected(state.turn, spec, request)
    if limit is not None and expected and state.turn.spent + _reserved.get(state, 0) + expected > limit:
        raise CostLimit(
            f"The turn has cost ${state.turn.spent:.4f}, and the next call, at about ${expected:.4f}, would take it "
            f"past its limit of ${limit:g} (limits.cost)."
        )
    _reserved[state] = _reserved.get(state, 0) + expected
    try:
        yield
    finally:
        _reserved[state] -= expected


def _expected(turn: Turn, spec: ModelSpec, request: Request) -> float:
    """No less than this model's dearest call in the turn, which covers long reasoning."""
    usage = Usage(1, request.size, 0, spec.max_tokens or EXPECTED_REPLY)
    return max(cost_of(spec, usage) or 0, turn.dearest.get(spec.name, 0))
