"""Notice when a turn goes round in circles."""

from dataclasses import dataclass, field

from orchestrator.core.graph import StepState
from orchestrator.text import last_line


@dataclass(slots=True)
class Repetition:
    """Rounds are counted, not steps: siblings that hit one error together are not a repetition."""

    _rounds: dict[tuple[object, ...], set[int]] = field(default_factory=dict)  # those in which each sign was seen

    def note(self, step: StepState, in_round: int) -> str | None:
        """Take in a step that has ended. Returns what has now happened too often, if anything has."""
        node = step.node
        worker = node.send_to
        if step.status == "failed":
            same_error = self._count((worker, None, last_line(step.outcome.error or "")), in_round)
            same_task = self._count((worker, node.task, node.links), in_round)
            if same_task > 1:
                return f"{worker} failed twice at the same task."
            if same_error > 1:
                return f"{worker} failed in the same way twice."
        elif step.status == "done":
            same_result = self._count((worker, node.task, step.outcome.output), in_round)
            if same_result > 2:
                return f"{worker} kept being given the same task, with the same result."
        return None

    def _count(self, sign: tuple[object, ...], in_round: int) -> int:
        rounds = self._rounds.setdefault(sign, set())
        rounds.add(in_round)
        return len(rounds)
