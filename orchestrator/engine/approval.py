"""Ask the user before a worker acts."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from orchestrator.core.events import ApprovalAnswered, ApprovalAsked, Job
from orchestrator.errors import StepError
from orchestrator.transcript.recorder import Recorder


@dataclass(frozen=True, slots=True)
class Approval:
    """A worker's request for permission. `text` is the exact code or call."""

    worker: str
    text: str
    is_repeat: bool = False  # it was begun before, and may have taken effect


@dataclass(frozen=True, slots=True)
class Correction:
    """What the user wants changed, whatever its words are."""

    text: str


Answer = bool | str | Correction
Approver = Callable[[Approval], Awaitable[Answer]]
_REFUSED = "The user did not approve this, so it was not done."
_CORRECTED = "This was not done. The user wants it changed:"


async def approve_all(_: Approval) -> bool:
    return True


class Approvals:
    """Lets one request at a time reach the user. With nobody to ask, the answer is no."""

    def __init__(self, recorder: Recorder, approver: Approver | None) -> None:
        self._recorder, self._approver = recorder, approver
        self._queue = asyncio.Lock()

    def inside(self, recorder: Recorder) -> "Approvals":
        """For a nested turn, whose requests wait in the same queue."""
        inner = Approvals(recorder, self._approver)
        inner._queue = self._queue
        return inner

    async def require(self, job: Job, request: Approval) -> None:
        """Raises StepError unless the answer is yes."""
        recorder, state = self._recorder, self._recorder.state
        request = replace(request, worker=state.full_name(request.worker))
        if request.worker in state.always_approved and not request.is_repeat:
            return
        if (request.worker, request.text) in state.turn.jobs.refused:
            raise StepError(_REFUSED if self._approver else _NOBODY)
        recorder.record(ApprovalAsked(job, request.text))
        async with self._queue:
            answer: Answer = request.worker in state.always_approved and not request.is_repeat
            if not answer and self._approver:
                answer = await self._approver(request)
            answered = recorder.record(_read(job, answer))
        if answered.correction:
            raise StepError(f"{_CORRECTED} {answered.correction}")
        if answered.verdict == "no":
            raise StepError(_REFUSED if self._approver else _NOBODY)

    async def require_again(self, job: Job, request: Approval) -> None:
        """An approval of everything was given before anyone knew of the first try, so it does not cover a second."""
        if self._approver in (None, approve_all):
            raise StepError(_REPEAT)
        await self.require(job, request)


_REPEAT = (
    "This was tried already and may have taken effect, so it was not repeated. "
    "Check whether it did, and ask again if it is still needed."
)
_NOBODY = "This needs approval and there is no terminal to ask in, so it was not done. Pass --yes to approve it."


def _read(job: Job, answer: Answer) -> ApprovalAnswered:
    """A program's function gives one of the keys as text, and any other text is its correction."""
    if isinstance(answer, Correction):
        return ApprovalAnswered(job, "no", answer.text)
    word = "no"
    if isinstance(answer, str):
        word = answer.strip().lower()
    elif answer is True:
        word = "yes"
    if word in ("y", "yes"):
        return ApprovalAnswered(job, "yes")
    if word in ("a", "always"):
        return ApprovalAnswered(job, "always")
    return ApprovalAnswered(job, "no", "" if word in ("", "n", "no") else str(answer).strip())


def was_refused(error: str) -> bool:
    """Whether a step's error is only that it was not approved."""
    return _REFUSED in error or _CORRECTED in error or _NOBODY in error
