"""A session's state, which is the fold of its events and nothing else."""

from orchestrator.core.state.fold import State
from orchestrator.core.state.jobs import Action, Run, in_one_order
from orchestrator.core.state.turn import Closed, Entry, ResultsShown, Turn

__all__ = ["Action", "Closed", "Entry", "ResultsShown", "Run", "State", "Turn", "in_one_order"]
