"""The conversation around a step, and what its worker kept from earlier ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.core import events as ev
from orchestrator.core.events import Message
from orchestrator.core.plan import QUESTIONS
from orchestrator.core.result import StepResult, steps_of
from orchestrator.engine.step.host import Host, StepPart, StepWorker


@dataclass(frozen=True, slots=True)
class EarlierTurn:
    message: str
    plan: tuple[StepResult, ...]


class StepHistory(StepPart):
    def __init__(self, host: Host, worker: StepWorker, job: ev.Job) -> None:
        super().__init__(host, worker, job)
        turn = self._state.turn
        self.turn = self._state.caller.number if self._state.caller else turn.number  # its number
        self.direct = turn.direct  # whether the user addressed a worker, and not the Planner
        self.default_agent = self._state.rules.default_agent  # who gets a message that has no @name
        self.skills = turn.opening.skills
        # Put this in the user's message and not the system's, so that the cached prefix stays the same.
        self.today = turn.opening.date  # as it was recorded, such as "Monday 2026-11-02"
        self.notes = turn.opening.notes  # ORCHESTRATOR.md, which `ask` adds unless the prompt has it
        self.context = turn.opening.context  # what was said elsewhere before this turn
        self.steers = tuple(turn.steers)  # what the user added while it ran
        self._memory = tuple(self._state.memory[worker.name])  # a step that ends meanwhile must not change its prompts

    @property
    def follows_question(self) -> bool:
        """Whether the turn before ended by asking the user something."""
        if len(self._state.turns) < 2:
            return False
        ending = self._state.turns[-2].ending
        return ending is not None and ending.stop in QUESTIONS and not ending.held

    @property
    def earlier_turns(self) -> list[EarlierTurn]:
        return [EarlierTurn(turn.opening.message, steps_of(turn, turn.ending)) for turn in self._state.turns[:-1]]

    @property
    def memory(self) -> Sequence[tuple[Message, ...]]:
        """What this worker's earlier steps kept in `Outcome.memory`."""
        return self._memory

    @property
    def saved_variables(self) -> str:
        """Names the kernel's variables as this worker's latest code left them."""
        return self._state.variables.get(self._state.full_name(self._worker.name), "")
