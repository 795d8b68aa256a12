"""The Python API."""

import asyncio
import atexit
import inspect
import os
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any, Self

from orchestrator import background
from orchestrator.background import in_thread
from orchestrator.core.result import Result
from orchestrator.engine.approval import Approval, Approver
from orchestrator.errors import UsageError
from orchestrator.models.pool import Pool
from orchestrator.models.scripted import ScriptedModel
from orchestrator.models.spec import SCRIPTED
from orchestrator.session.live import LiveSession, Overrides, Services
from orchestrator.transcript.load import find

PathLike = str | os.PathLike[str]
Approve = bool | Callable[[Approval], bool | str | Awaitable[bool | str]]


class Session:
    """A conversation with a team about the files in `workspace`, recorded in a new folder under `sessions`.

    `approve` answers the workers that ask first: True approves everything, and a function is given each Approval and
    returns True, False, "always" or a correction.
    """

    def __init__(
        self,
        team: PathLike | None = None,
        *,
        model: str | ScriptedModel | None = None,
        base_url: str | None = None,
        workspace: PathLike = ".",
        sessions: PathLike = "sessions",
        approve: Approve = False,
    ) -> None:
        overrides = _overrides(team, model, base_url, workspace)
        self._attach(lambda services: LiveSession.start(absolute(sessions), overrides, services), model, approve)

    @classmethod
    def open(
        cls,
        id: PathLike,
        team: PathLike | None = None,
        *,
        model: str | ScriptedModel | None = None,
        base_url: str | None = None,
        workspace: PathLike | None = None,
        sessions: PathLike = "sessions",
        approve: Approve = False,
    ) -> Self:
        """Go on with a recorded session. What is left as None stays as the session has it."""
        path, overrides = find(id, absolute(sessions)), _overrides(team, model, base_url, workspace)
        session = cls.__new__(cls)
        session._attach(lambda services: LiveSession.reopen(path, overrides, services), model, approve)
        return session

    def _attach(
        self, make: Callable[[Services], LiveSession], model: str | ScriptedModel | None, approve: Approve
    ) -> None:
        self._pool = Pool(model if isinstance(model, ScriptedModel) else None)
        self._closed = False
        self._conversation = make(Services(self._pool.get, approver_for(approve)))
        atexit.register(self.close)

    @property
    def id(self) -> str:
        return self._conversation.folder.name

    def ask(self, message: str, *, plan_only: bool = False) -> Result:
        """Take one turn. A turn that fails is a Result too; only misuse raises.

        With `plan_only` no step runs: the plan is held until `resume`.
        """
        return self._wait(self._open().ask(message, plan_only=plan_only))

    async def ask_async(self, message: str, *, plan_only: bool = False) -> Result:
        """`ask`, for any event loop. Cancelling it stops the turn."""
        return await asyncio.wrap_future(background.submit(self._open().ask(message, plan_only=plan_only)))

    def resume(self) -> Result:
        """Finish an interrupted turn, or run a held plan. After any other ending, return its result again."""
        return self._wait(self._open().resume())

    def stop(self) -> None:
        """End the running turn as Interrupted. Safe from any thread."""
        background.loop().call_soon_threadsafe(self._conversation.stop)

    def close(self) -> None:
        """Stop the kernel and any local model. The transcript stays."""
        if not self._closed:
            self._closed = True
            atexit.unregister(self.close)
            background.submit(self._close()).result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _close(self) -> None:
        await self._conversation.close()
        await self._pool.close()

    def _open(self) -> LiveSession:
        if self._closed:
            raise UsageError(f"Session {self.id} is closed. Open it again, or start a new one.")
        return self._conversation

    def _wait(self, work: Coroutine[Any, Any, Result]) -> Result:
        future = background.submit(work)
        try:
            return future.result()
        except KeyboardInterrupt:
            self.stop()
            future.exception()
            raise


def absolute(path: PathLike) -> Path:
    return Path(os.path.expanduser(path)).resolve()


def _overrides(
    team: PathLike | None, model: str | ScriptedModel | None, base_url: str | None, workspace: PathLike | None
) -> Overrides:
    name = SCRIPTED if isinstance(model, ScriptedModel) else model
    return Overrides(team, name, base_url, None if workspace is None else absolute(workspace))


def approver_for(approve: Approve) -> Approver | None:
    async def ask(request: Approval) -> bool | str:
        answer = await in_thread(lambda: approve(request)) if callable(approve) else approve
        settled: bool | str = await answer if inspect.isawaitable(answer) else answer
        return settled

    return ask if approve else None
