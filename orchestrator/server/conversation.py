"""One session on the server. Its turn belongs to no connection, so a reload neither stops it nor starts it again."""

import asyncio
import contextlib
import secrets
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from orchestrator import Approval, Correction, OrchestratorError, Result, Session
from orchestrator.errors import UsageError
from orchestrator.server.progress import RunningTurn
from orchestrator.server.responses import Busy
from orchestrator.server.waiting import read_waiting, write_waiting
from orchestrator.session.reach import Reach

MOST_WAITING = 5  # messages, for one session
Answer = str | Correction


class Conversation:
    def __init__(
        self, id: str, sessions: Path, approves_all: bool, admit: Callable[[], None], on_idle: Callable[[], None]
    ) -> None:
        self.id, self._sessions, self._approves_all = id, sessions, approves_all
        self._admit, self._on_idle = admit, on_idle
        self.running: RunningTurn | None = None
        self.approvals: dict[str, tuple[Approval, Reach, Future[Answer]]] = {}
        self.waiting: deque[tuple[str, bool]] = deque()  # messages, each with whether its plan is to be held
        # Those that were waiting when a turn or the server was stopped.
        self.unsent: list[str] = read_waiting(sessions / id) if id else []
        self._leaving: list[str] = []  # one whose turn has started, but is not on record yet
        self.problem = ""
        self.remark = ""  # Markdown, from a message that took no turn
        self.endings = 0  # goes up whenever the transcript has more to show
        self.watchers: set[asyncio.Event] = set()
        self.last_used = time.monotonic()
        self._session: Session | None = None
        self._is_attended = False
        self._task: asyncio.Task[Result] | None = None
        self._next: asyncio.Task[None] | None = None
        self._is_stopped = False
        self._using = asyncio.Lock()  # held to open, close or change the session
        self._loop = asyncio.get_running_loop()

    @property
    def is_open(self) -> bool:
        return self._session is not None

    @property
    def is_busy(self) -> bool:
        return self.running is not None

    @property
    def is_needed(self) -> bool:
        return bool(self.is_open or self._using.locked() or self.watchers or self.waiting or self.unsent)

    @property
    def is_left(self) -> bool:
        """Whether it was used from a page that has since been closed, so that the terminal may want it."""
        return self._is_attended and not self.watchers

    @property
    def shown(self) -> RunningTurn | None:
        """A held plan stays on the page until its replacement has been accepted."""
        return self.running if self.running and (self.running.has_begun or self.running.is_new) else None

    @property
    def always_approved(self) -> list[str]:
        """The workers that need not ask. That ends when the session is closed."""
        return self._session.inspector.always_approved if self._session else []

    def ask_again(self, worker: str) -> None:
        if self._session:
            self._session.inspector.ask_again(worker)
        self.changed()

    def redraw(self) -> None:
        """Something beside the transcript has changed."""
        self.endings += 1
        self.changed()

    def touch(self) -> None:
        self.last_used = time.monotonic()

    def changed(self) -> None:
        for watcher in self.watchers:
            watcher.set()

    async def adopt(self, start: Callable[[Any], Session], *, is_attended: bool) -> None:
        """With nobody in attendance, whatever needs approval is refused."""
        approve = self._approves_all or (self._ask_for_approval if is_attended else False)
        opening = asyncio.ensure_future(asyncio.to_thread(start, approve))
        try:
            self._session, self._is_attended = await asyncio.shield(opening), is_attended
        except asyncio.CancelledError:  # the thread goes on, and what it opens would stay locked
            opening.add_done_callback(
                lambda _: opening.exception() or self._loop.run_in_executor(None, opening.result().close)
            )
            raise
        self.id = self._session.id

    @contextlib.asynccontextmanager
    async def opened(self, *, is_attended: bool = True) -> AsyncIterator[Session]:
        """Raises UsageError during a turn, and TranscriptError if another process has the session."""
        async with self._using:
            if self.is_busy:
                raise UsageError("This session is in the middle of a turn. Wait for it, or stop it.")
            if self._session is None or is_attended != self._is_attended:
                await self._close()
                folder, sessions = self._sessions / self.id, self._sessions
                await self.adopt(
                    lambda approve: Session.open(folder, sessions=sessions, approve=approve), is_attended=is_attended
                )
            assert self._session is not None
            try:
                yield self._session
            finally:
                self.touch()
                self.endings += not self.is_busy
                self.changed()

    def start(self, session: Session, message: str | None, **options: Any) -> asyncio.Task[Result]:
        """Inside `opened`. With no message, it resumes."""
        self._admit()
        earlier, is_new = session.messages, message is not None or bool(session.turns_to_rerun)
        request = message or ("" if is_new else "".join(earlier[-1:]))
        self.running = RunningTurn(len(earlier) + is_new, request, is_new, bool(session.turns_to_rerun))
        self.problem, self.remark, self._is_stopped = "", "", False
        self._task = asyncio.create_task(self._take_turn(session, self.running, message, options))
        self._task.add_done_callback(lambda task: task.cancelled() or task.exception())  # it is shown as `problem`
        return self._task

    async def send(self, message: str, *, steers: bool, plan_only: bool) -> None:
        """Messages run in the order in which they came, also where a held plan has kept some waiting."""
        if not self.is_busy:
            async with self.opened() as session:
                if not self.waiting:
                    self.start(session, message, plan_only=plan_only)
                    return
                self._start_waiting(session)
            steers = False
        if not (steers and self._session and self._session.steer(message)):
            if len(self.waiting) >= MOST_WAITING:
                raise Busy(f"{MOST_WAITING} messages are waiting already. Send this one when a turn has ended.")
            self._keep_waiting(message)
            self.waiting.append((message, plan_only))
        self.changed()

    async def drop_plan(self) -> None:
        """A message that waited behind the plan is next."""
        async with self.opened() as session:
            await asyncio.to_thread(session.drop_plan)
            if self.waiting:
                self._start_waiting(session)

    def _start_waiting(self, session: Session) -> None:
        message, plan_only = self.waiting[0]
        self.start(session, message, plan_only=plan_only)
        self._leaving.append(self.waiting.popleft()[0])

    def withdraw(self) -> list[str]:
        """Hand back the messages that no turn has taken."""
        texts = [*self.unsent, *(text for text, _ in self.waiting)]
        self.waiting.clear()
        self.unsent.clear()
        self._keep_waiting()
        self.changed()
        return texts

    def _keep_waiting(self, *added: str) -> None:
        texts = [*self.unsent, *self._leaving, *(text for text, _ in self.waiting), *added]
        if self._session:
            texts = [self._session.redact(text) for text in texts]
        write_waiting(self._sessions / self.id, texts)

    def stop(self) -> None:
        self._is_stopped = True
        if self._session:
            self._session.stop()
        self.changed()

    def answer(self, key: str, answer: Answer) -> None:
        *_, pending = self.approvals.pop(key, (None,))
        if pending is None or not pending.set_running_or_notify_cancel():
            raise UsageError("That request is no longer open.")
        pending.set_result(answer)
        self.changed()

    async def close_if_idle(self) -> None:
        async with self._using:
            if not self.is_busy:
                await self._close()

    async def close(self) -> None:
        if self._task:
            await asyncio.wait([self._task])
        await self.close_if_idle()

    async def _close(self) -> None:
        session, self._session = self._session, None
        if session:
            await asyncio.to_thread(session.close)

    async def _take_turn(
        self, session: Session, running: RunningTurn, message: str | None, options: dict[str, Any]
    ) -> Result:
        is_rerun = bool(session.turns_to_rerun)
        try:
            async with contextlib.aclosing(session.stream_async(message, transient=True, **options)) as stream:
                while not isinstance(item := await anext(stream), Result):
                    if self._is_stopped:
                        session.stop()  # again, as the turn may not have begun at the first
                    running.observe(item)
                    if self._leaving and len(session.messages) >= running.number:
                        self._leaving.clear()
                        self._keep_waiting()
                    self.changed()
            if len(session.messages) < running.number:  # nothing is on record, so nothing else would show this
                self._show_unrecorded(item)
            self._is_stopped |= item.stop == "Interrupted"
            return item
        except OrchestratorError as error:
            self.problem, self._is_stopped = str(error), True
            raise
        finally:
            self.unsent += self._leaving
            self._leaving.clear()
            if self._is_stopped:
                self.unsent += (text for text, _ in self.waiting)
                self.waiting.clear()
            self.running, self.endings = None, self.endings + 1
            self.touch()
            self.changed()
            self._on_idle()
            if is_rerun or self.waiting:
                self._next = asyncio.create_task(self._go_on(is_rerun))

    def _show_unrecorded(self, result: Result) -> None:
        if result.stop == "Completed":
            self.remark = result.message
            self._leaving.clear()
            self._keep_waiting()
        else:
            self.problem = result.message

    async def _go_on(self, is_rerun: bool) -> None:
        try:
            async with self.opened() as session:
                if session.turns_to_rerun and not self._is_stopped:
                    self.start(session, None)
                elif is_rerun:
                    await self._close()  # to open again as an ordinary session, with its models
                elif self.waiting and not session.held_plan:
                    self._start_waiting(session)
        except OrchestratorError as error:
            self.problem = "" if self.is_busy else str(error)
            self.changed()

    async def _ask_for_approval(self, request: Approval) -> Answer:
        """Runs on another loop than the server's."""
        key, answer = secrets.token_hex(8), Future[Answer]()
        assert self._session is not None
        reach = await asyncio.to_thread(self._session.inspector.reach, request)

        def update(is_open: bool) -> None:
            if is_open:
                self.approvals[key] = request, reach, answer
            else:
                self.approvals.pop(key, None)
            self.changed()

        self._loop.call_soon_threadsafe(update, True)
        try:
            return await asyncio.wrap_future(answer)
        finally:
            self._loop.call_soon_threadsafe(update, False)
