"""Keep a program's output in bounded memory."""

import contextlib
import uuid
from pathlib import Path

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
                with self._file.open("a", encoding="utf-8") as file:
                    file.write(earlier + text)
        room = KEPT_AT_EACH_END - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-KEPT_AT_EACH_END:]

    @property
    def text(self) -> str:
        left_out = self._total - len(self._head) - len(self._tail)
        return self._head + (f"\n[... {left_out:,} characters left out ...]\n" if left_out else "") + self._tail

    @property
    def warnings(self) -> tuple[str, ...]:
        if not self._overflowed:
            return ()
        part = "All of it is" if self._total <= LARGEST_FILE else f"The first {LARGEST_FILE:,} are"
        return (f"The output of {self._total:,} characters was shortened. {part} in {self._file}.",)

    @property
    def _overflowed(self) -> bool:
        return self._total > 2 * KEPT_AT_EACH_END
