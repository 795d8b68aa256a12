"""The sessions as the page lists them: by title and day, with where each came from and what it is doing now."""

import contextlib
import datetime
from dataclasses import dataclass
from pathlib import Path

from orchestrator.text import one_line
from orchestrator.transcript.file import is_locked
from orchestrator.transcript.load import transcripts_in
from orchestrator.transcript.outline import Outline, outline_of
from orchestrator.transcript.titles import LONGEST_TITLE, read_title

_AROUND = 24  # characters before a match, in an excerpt


@dataclass(frozen=True, slots=True)
class Row:
    id: str
    title: str
    updated: datetime.datetime
    outline: Outline

    @property
    def group(self) -> str:
        days = (datetime.date.today() - self.updated.date()).days
        if days <= 0:
            return "Today"
        if days == 1:
            return "Yesterday"
        if days < 7:
            return "The last 7 days"
        return f"{self.updated:%B %Y}"

    @property
    def when(self) -> str:
        """Under its group's heading."""
        if self.group in ("Today", "Yesterday"):
            return f"{self.updated:%H:%M}"
        return f"{self.updated.day} {self.updated:%b}"

    def matches(self, words: list[str]) -> bool:
        text = "\n".join([self.id, self.title, *self.outline.requests, *self.outline.answers]).casefold()
        return all(word in text for word in words)

    def excerpt(self, words: list[str]) -> str:
        """Where it matches, unless its title shows that."""
        missing = [word for word in words if word not in self.title.casefold()]
        for text in (*self.outline.requests, *self.outline.answers) if missing else ():
            start = text.casefold().find(missing[0])
            if start > _AROUND:
                return "…" + one_line(text[start - _AROUND :], 90)
            if start >= 0:
                return one_line(text, 90)
        return ""


class SessionList:
    """A transcript is read again only once it has changed, since an open page asks every few seconds."""

    def __init__(self, sessions: Path) -> None:
        self._sessions = sessions
        self._known: dict[Path, tuple[tuple[int, int], Outline]] = {}

    def rows(self) -> dict[str, Row]:
        """By id, the latest first. It blocks."""
        known, rows = {}, {}
        for path in reversed(transcripts_in(self._sessions)):
            with contextlib.suppress(FileNotFoundError):
                status = path.stat()
                stamp = status.st_size, status.st_mtime_ns
                earlier = self._known.get(path)
                outline = earlier[1] if earlier and earlier[0] == stamp else outline_of(path)
                known[path] = stamp, outline
                if outline.requests or outline.stop:
                    rows[path.parent.name] = _row(path.parent, outline, status.st_mtime)
        self._known = known
        return rows

    def state_of(self, row: Row, *, is_open_here: bool) -> str:
        """As its transcript and its lock show it. It is empty once the last turn has ended in the usual way."""
        outline = row.outline
        if outline.stop == "Unfinished" and not is_open_here and is_locked(self._sessions / row.id):
            return "approval" if outline.open_approvals > 0 else "running"
        if outline.is_held:
            return "held"
        return {"Unfinished": "unfinished", "Interrupted": "stopped", "Damaged": "damaged"}.get(outline.stop, "")


def kinship(row: Row, origin: Row | None) -> str:
    """Whether it is a "Fork" or a "Rerun". A fork of a rerun holds a rerun's turns, but began when its origin did."""
    is_copy = origin is not None and origin.outline.started == row.outline.started
    return "Rerun" if row.outline.begins_as_rerun and not is_copy else "Fork"


def _row(folder: Path, outline: Outline, written: float) -> Row:
    title = read_title(folder) or one_line(outline.requests[0] if outline.requests else folder.name, LONGEST_TITLE)
    return Row(folder.name, title, datetime.datetime.fromtimestamp(written), outline)
