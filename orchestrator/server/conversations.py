"""The server's sessions. Each is opened when it is needed and closed when it is idle, and all share one model."""

import asyncio
import contextlib
import os
import re
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any, Self

from orchestrator import Session
from orchestrator.errors import TranscriptError, UsageError
from orchestrator.server.conversation import Conversation
from orchestrator.server.responses import Busy
from orchestrator.session.deleting import Deleted, delete, folder_in
from orchestrator.transcript.file import FILE_NAME
from orchestrator.transcript.load import load

MOST_TURNS = 64  # running at once
MOST_IDLE = 8  # sessions that stay open, with their kernels
IDLE_SECONDS = 600.0
LEFT_SECONDS = 10.0  # after its last page was closed

_ID = re.compile(r"\w[\w.-]{0,100}")


class Conversations:
    def __init__(self, sessions: Path, overrides: dict[str, Any], approves_all: bool) -> None:
        self.sessions, self._overrides, self._approves_all = sessions, overrides, approves_all
        self.is_shutting_down = False
        self._open: dict[str, Conversation] = {}
        self._starting = 0
        self._tidy_now = asyncio.Event()
        # A session that takes no turn. It checks the team at start-up, and keeps a local model loaded between others.
        self._folder = tempfile.TemporaryDirectory(prefix="orchestrator-")
        self._keeper = Session(sessions=self._folder.name, approve=approves_all, **overrides)
        self.workspace, self.inspector = self._keeper.workspace, self._keeper.inspector
        self.description = [row for row in self._keeper.describe() if row[0] != "Session"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._keeper.close()
        self._folder.cleanup()

    async def workspace_of(self, id: str) -> Path:
        """A session keeps the folder that it began with. With no id, it is the one that new sessions get."""
        if not id:
            return self.workspace
        recording = await asyncio.to_thread(load, self.folder_of(id) / FILE_NAME)
        workspace = Path(recording.state.config.workspace)
        if not workspace.is_dir():
            raise UsageError(f"This session's folder, {workspace}, is gone. Put it back, or start a new session.")
        return workspace

    @contextlib.asynccontextmanager
    async def viewer_of(self, id: str) -> AsyncIterator[Session]:
        """A session that takes no turn, through which to look at the folder of this one."""
        workspace = await self.workspace_of(id)
        if workspace == self.workspace:
            yield self._keeper
            return
        overrides: dict[str, Any] = self._overrides | {"workspace": workspace}
        async with await asyncio.to_thread(Session, sessions=self._folder.name, **overrides) as session:
            yield session

    def folder_of(self, id: str) -> Path:
        """Only a whole id names a session here, never a path."""
        if not (_ID.fullmatch(id) and os.path.isfile(self.sessions / id / FILE_NAME)):
            raise TranscriptError(f"There is no session {id[:100]!r}.")
        return self.sessions / id

    def get(self, id: str) -> Conversation:
        """Its session is not opened yet, so that looking at it locks nothing."""
        if id not in self._open:
            self._open[id] = self._conversation(self.folder_of(id).name)
        self._open[id].touch()
        return self._open[id]

    async def new(self, *, is_attended: bool) -> Conversation:
        def start(approve: Any) -> Session:
            return Session(sessions=self.sessions, approve=approve, **self._overrides)

        return await self._adopt(start, is_attended)

    async def rerun(self, id: str) -> Conversation:
        folder = self.folder_of(id)
        return await self._adopt(lambda approve: Session.rerun(folder, sessions=self.sessions, approve=approve), True)

    def state_of(self, id: str) -> str | None:
        """What it is doing on this server. None if the server does not have it open."""
        conversation = self._open.get(id)
        if conversation is None or not conversation.is_open:
            return None
        if conversation.approvals:
            return "approval"
        return "running" if conversation.is_busy else ""

    async def delete(self, id: str) -> Deleted:
        folder = folder_in(self.sessions, self.folder_of(id).name)
        conversation = self.get(id)
        if conversation.is_busy:
            raise UsageError("This session is in the middle of a turn. Stop it, and then delete it.")
        await conversation.close_if_idle()
        deleted = await asyncio.to_thread(delete, folder)
        self._open.pop(id, None)
        conversation.redraw()
        return deleted

    def shut_down(self) -> None:
        self.is_shutting_down = True
        for conversation in self._open.values():
            conversation.stop()

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        tidying = asyncio.create_task(self._close_idle())
        try:
            yield
        finally:
            tidying.cancel()
            self.shut_down()
            await asyncio.gather(*(conversation.close() for conversation in self._open.values()))

    def _conversation(self, id: str) -> Conversation:
        return Conversation(id, self.sessions, self._approves_all, self._admit, self._tidy_now.set)

    async def _adopt(self, start: Callable[[Any], Session], is_attended: bool) -> Conversation:
        self._admit()
        self._starting += 1
        try:
            conversation = self._conversation("")
            await conversation.adopt(start, is_attended=is_attended)
        finally:
            self._starting -= 1
        self._open[conversation.id] = conversation
        return conversation

    def _admit(self) -> None:
        if self.is_shutting_down:
            raise Busy("The server is stopping.")
        if self._starting + sum(each.is_busy for each in self._open.values()) >= MOST_TURNS:
            raise Busy(f"{MOST_TURNS} turns are running, which is the limit. Try again when one has ended.")

    async def _close_idle(self) -> None:
        """A closed session comes back with its variables, which are stored after each step."""
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._tidy_now.wait(), LEFT_SECONDS / 2)
            self._tidy_now.clear()
            latest_first = sorted(self._open.values(), key=lambda each: -each.last_used)
            for rank, conversation in enumerate(each for each in latest_first if each.is_open and not each.is_busy):
                patience = LEFT_SECONDS if conversation.is_left else IDLE_SECONDS
                if rank >= MOST_IDLE or conversation.last_used < time.monotonic() - patience:
                    await conversation.close_if_idle()
            for conversation in latest_first:
                is_old = conversation.last_used < time.monotonic() - LEFT_SECONDS  # so no request still holds it
                if is_old and not conversation.is_needed:
                    self._open.pop(conversation.id, None)
