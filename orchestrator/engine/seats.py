"""Hold a turn and those nested in it to one `limits.parallel`, and each serial worker to one job."""

from collections.abc import Callable

from orchestrator.core.events import Job
from orchestrator.core.state import State


class Seats:
    """`decide` sees only its own turn's jobs. A job waits here before it is started, so a crash finds it untouched."""

    def __init__(self) -> None:
        self._taken: dict[tuple[State, Job], str] = {}  # by the worker's full name
        self._waiting: list[Callable[[], object]] = []

    def take(self, state: State, job: Job, wake: Callable[[], object]) -> bool:
        """Whether the job may start. If not, `wake` is called when it is worth asking again."""
        card = state.cards[state.turn.graph.steps[job.key].node.send_to]
        if card.delegates:  # it only waits for others, which could never start if it held the last seat
            return True
        name = state.full_name(card.name)
        is_full = len(self._taken) >= state.rules.limits.parallel
        if is_full or (card.serial and name in self._taken.values()):
            self._waiting.append(wake)
            return False
        self._taken[state, job] = name
        return True

    def leave(self, state: State, job: Job) -> None:
        self._taken.pop((state, job), None)
        waiting, self._waiting = self._waiting, []
        for wake in waiting:
            wake()
