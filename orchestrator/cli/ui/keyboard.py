"""Read keys while a turn runs: Ctrl-C, /stop, the next message, and answers to requests for approval."""

import contextlib
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

from prompt_toolkit.input import create_input
from prompt_toolkit.keys import Keys

# Keys that come this soon after a question was shown were not typed in answer to it.
_TIME_TO_READ = 0.25


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    is_answer: bool
    steers: bool = False  # it was sent with Tab


class Keyboard:
    def __init__(self) -> None:
        self.typed = ""
        self._input = create_input()
        self._asked_at: float | None = None
        self._draft = ""  # what was being typed when a question came

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        with self._input.raw_mode():
            print("\x1b[?2004h", end="", file=sys.stderr, flush=True)  # have the terminal mark pasted text
            try:
                yield
            finally:
                print("\x1b[?2004l", end="", file=sys.stderr, flush=True)

    def expect_answer(self) -> None:
        self._draft, self.typed, self._asked_at = self.typed, "", time.monotonic()

    def expect_messages(self) -> None:
        if self._asked_at is not None:
            self.typed, self._asked_at = self._draft, None

    def read(self) -> list[Line]:
        """The lines completed since the last call. Raises KeyboardInterrupt for Ctrl-C."""
        presses = self._input.read_keys()
        if self._input.closed or any(press.key == Keys.ControlC for press in presses):
            raise KeyboardInterrupt
        enters = [index for index, press in enumerate(presses) if press.key in (Keys.ControlM, Keys.ControlJ)]
        if self._asked_at is not None:
            pasted = any(press.key == Keys.BracketedPaste for press in presses) or enters[:1] not in (
                [],
                [len(presses) - 1],
            )
            if pasted or time.monotonic() - self._asked_at < _TIME_TO_READ:
                self._asked_at = time.monotonic() if presses else self._asked_at
                return []

        lines = []
        for index, press in enumerate(presses):
            if index in enters:
                if self.typed.strip():
                    lines.append(Line(self.typed.strip(), self._asked_at is not None))
                self.typed = ""
            elif press.key == Keys.ControlI and self._asked_at is None and self.typed.strip():
                lines.append(Line(self.typed.strip(), False, steers=True))
                self.typed = ""
            elif press.key == Keys.ControlH:
                self.typed = self.typed[:-1]
            elif press.key == Keys.ControlU:
                self.typed = ""
            elif press.key == Keys.BracketedPaste or not isinstance(press.key, Keys):
                self.typed += press.data.replace("\r\n", "\n").replace("\r", "\n")
        return lines
