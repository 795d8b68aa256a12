"""Keep a program's output in bounded memory."""

import contextlib
import uuid
from dataclasses import replace
from pathlib import Path

from orchestrator.core.events import Outcome
from orchestrator.transcript.file import OUTPUTS

KEPT_AT_EACH_END = 10_000  # characters
LARGEST_FILE = 20_000_000


class Capture:
    """The head and the tail stay in memory. Output that outgrows them also goes to a file in the session."""

    def __init__(self, session: Path) -> None:
        self._file = session / OUTPUTS / f"printed-{uuid.uuid4().hex[:8]}.txt"
        self._head = self._tail = ""
        self._total = 0

    def add(self, text: str) -> None:
        before, self._total = self._total, self._total + len(text)
        if self._overflowed and before < LARGEST_FILE:
            earlier = self._head + self._tail if before <= 2 * KEPT_AT_EACH_END else ""
            with contextlib.suppress(OSError):
                self._file.parent.mkdir(exist_ok=True)
                with self._file.open("a", encoding="utf-8", errors="replace", newline="") as file:
                    file.write(earlier + text)
        room = KEPT_AT_EACH_END - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-KEPT_AT_EACH_END:]

    @property
    def text(self) -> str:
        left_out = self._total - len(self._head) - len(self._tail)
        return self._head + (f"\n[... {left_out:,} characters left out ...]\n" if left_out else "") + self._tail

    def fill(self, outcome: Outcome) -> Outcome:
        """With the output to show and, if that is shortened, the whole of it for later steps."""
        outcome = replace(outcome, output=_trimmed(self.text))
        if not self._overflowed:
            return outcome
        whole, warning = "", f"The output of {self._total:,} characters was shortened."
        with contextlib.suppress(OSError):
            whole = self._file.read_bytes().decode(errors="replace")
        is_whole = len(whole) == self._total
        if whole:
            warning += f" {'All of it is' if is_whole else f'The first {len(whole):,} are'} in {self._file}."
        return replace(
            outcome,
            whole=_trimmed(whole) if is_whole else "",
            is_cut=outcome.is_cut or not is_whole,
            warnings=(*outcome.warnings, warning),
        )

    @property
    def _overflowed(self) -> bool:
        return self._total > 2 * KEPT_AT_EACH_END


def _trimmed(text: str) -> str:
    return text.strip("\n").rstrip()
