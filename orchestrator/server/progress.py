"""A running turn as its events have shown it so far."""

from collections import deque
from dataclasses import dataclass, field

from orchestrator.core import events as ev
from orchestrator.core.result import StepResult
from orchestrator.session.stream import Item, PlanChanged, message_so_far, result_so_far

_LONGEST_STREAMED = 20_000  # characters


@dataclass(slots=True)
class RunningTurn:
    number: int
    request: str
    is_new: bool  # as opposed to resumed
    is_rerun: bool = False
    has_begun: bool = False
    plan: tuple[StepResult, ...] = ()
    streamed: str = ""
    unchecked: str = ""  # a step's first result
    steers: list[str] = field(default_factory=list)
    notices: deque[str] = field(default_factory=lambda: deque(maxlen=3))
    progress: ev.Progress | None = None

    @property
    def status(self) -> str:
        if self.progress:
            return f"{self.progress.label}: {self.progress.done / self.progress.total:.0%}"
        step = next((step for step in self.plan if step.status == "running"), None)
        return f"{step.send_to} is working" if step else "Working on it"

    def observe(self, item: Item) -> None:
        self.has_begun = True
        match item:
            case ev.TurnStarted(message):
                self.request = message
            case ev.Steered(message):
                self.steers.append(message)
            case ev.Streamed(job, text):
                self.streamed = (text if job else message_so_far(text))[-_LONGEST_STREAMED:]
            case ev.StepFinished() | ev.Planned() | ev.ApprovalAsked():
                self.streamed = self.unchecked = ""
            case ev.Nested() if isinstance(ev.innermost(item), ev.StepFinished | ev.ApprovalAsked):
                self.streamed = ""
            case ev.ActionFinished(_, outcome):
                self.unchecked = self.unchecked or result_so_far(outcome)
            case ev.Notice(text):
                self.notices.append(text)
            case ev.Progress():
                self.progress = item if item.done < item.total else None
            case PlanChanged(plan):
                self.plan = plan
