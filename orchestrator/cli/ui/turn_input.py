"""What the user types while a turn runs: Ctrl-C, approvals, and the next message."""

import asyncio
import contextlib
import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

from rich.text import Text

from orchestrator import Approval, Correction, Result, Session
from orchestrator.cli.ui import drawing
from orchestrator.cli.ui.screen import Screen
from orchestrator.cli.ui.view import TurnView
from orchestrator.text import one_line

if TYPE_CHECKING:
    from orchestrator.cli.ui.keyboard import Keyboard

Answer = str | Correction
_CHOICES = "Approve? y (yes), n (no), a (always) or c (change it): "
_HINT = "\nTab steers this turn. Enter waits for the next."
_KEYS = ("y", "yes", "n", "no", "a", "always")


class TurnInput:
    def __init__(self, screen: Screen) -> None:
        self.queued: deque[str] = deque()  # messages typed during a turn
        self.has_terminal = screen.is_live and sys.stdin is not None and sys.stdin.isatty()
        self._screen = screen
        self._requests: deque[tuple[Approval, Future[Answer]]] = deque()
        self._open: Future[Answer] | None = None
        self._is_correcting = False
        self._keyboard: Keyboard | None = None

    async def approve(self, request: Approval) -> Answer:
        answer: Future[Answer] = Future()
        self._requests.append((request, answer))
        return await asyncio.wrap_future(answer)

    def take_draft(self) -> str:
        """What was typed during the last turn and not sent."""
        if self._keyboard is None:
            return ""
        draft, self._keyboard.typed = self._keyboard.typed, ""
        return draft

    def follow(self, watch: Callable[[], Result], view: TurnView, session: Session) -> Result:
        """Run `watch` in a thread, and read the keyboard until it ends."""
        if self.has_terminal and self._keyboard is None:
            from orchestrator.cli.ui.keyboard import Keyboard

            self._keyboard = Keyboard()
        keyboard, is_stopping = self._keyboard, False
        listening = keyboard.listening() if keyboard else contextlib.nullcontext()
        with listening, view.showing(), ThreadPoolExecutor(1) as thread:
            turn = thread.submit(watch)
            while not turn.done():
                try:
                    if is_stopping:
                        session.stop()  # each time, as the turn may not have begun at the first
                    wait([turn], timeout=0.03 if keyboard or is_stopping else 1)
                    if keyboard:
                        self._read_keys(keyboard, view, session)
                except KeyboardInterrupt:
                    is_stopping = True
        self._open = view.prompt = None
        self._requests.clear()
        if keyboard:
            keyboard.expect_messages()
            if is_stopping and self.queued:  # not sent, since the user may have changed their mind, but not lost
                keyboard.typed = "\n".join(filter(None, [*self.queued, keyboard.typed]))
                self.queued.clear()
        return turn.result()

    def _take_message(self, text: str, session: Session, *, steers: bool) -> None:
        if text.startswith("/steer "):
            text, steers = text.removeprefix("/steer ").strip(), True
        if steers and session.steer(text):
            self._screen.note(f"Sent to the Planner, for its next decision: {one_line(text, 200)}", "cyan")
        else:
            self.queued.append(text)
            why = "No Planner is at work. " if steers else ""
            self._screen.note(f"{why}Queued for the next turn: {one_line(text, 200)}", "cyan")

    def _read_keys(self, keyboard: "Keyboard", view: TurnView, session: Session) -> None:
        for line in keyboard.read():
            if line.text == "/stop":
                session.stop()
            elif not line.is_answer:
                self._take_message(line.text, session, steers=line.steers)
            elif self._open:
                self._take_answer(self._open, line.text)
        if self._open and self._open.done():
            self._open = None
            keyboard.expect_messages()
        if self._open is None and self._requests:
            request, self._open = self._requests.popleft()
            self._is_correcting = False
            again = " again, though it may already have taken effect" if request.is_repeat else ""
            heading = drawing.plain(f"{request.worker} asks to run{again}:", "bold yellow")
            self._screen.show(heading, drawing.code(request.text))
            keyboard.expect_answer()

        typed = drawing.plain(one_line(keyboard.typed[-200:], 200))
        if self._open:
            question = "What should change? " if self._is_correcting else _CHOICES
            view.prompt = Text.assemble((question, "bold yellow"), typed)
        else:
            view.prompt = Text.assemble(("> ", "bold"), typed, (_HINT, "dim")) if keyboard.typed else None

    def _take_answer(self, question: Future[Answer], text: str) -> None:
        if not self._is_correcting and text.lower() in ("c", "change"):
            self._is_correcting = True
        elif not self._is_correcting and text.lower() not in _KEYS:
            self._screen.note(f"{one_line(text, 60)!r} is not one of the choices. Type y, n, a or c.", "yellow")
        elif not question.done() and question.set_running_or_notify_cancel():
            self._screen.note(f"You answered: {text}")
            question.set_result(Correction(text) if self._is_correcting else text)
