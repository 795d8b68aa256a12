"""Find a session and read it. Nothing in it is run or imported."""

import contextlib
import datetime
import os
import secrets
from dataclasses import dataclass
from pathlib import Path

from orchestrator.core.events import Event, SessionStarted
from orchestrator.core.result import Result, result_of
from orchestrator.core.state import State
from orchestrator.errors import TranscriptError, did_you_mean
from orchestrator.text import one_line
from orchestrator.transcript import file as transcript
from orchestrator.transcript.outline import outline_of
from orchestrator.transcript.titles import LONGEST_TITLE, read_title


@dataclass(frozen=True, slots=True)
class Recording:
    path: Path
    events: list[Event]
    state: State

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def id(self) -> str:
        return self.folder.name if self.path.name == transcript.FILE_NAME else self.path.stem

    @property
    def origin(self) -> str:
        """The session that this one was forked or rerun from, if any."""
        return next((event.origin for event in self.events if isinstance(event, SessionStarted)), "")

    def results(self) -> list[Result]:
        return [result_of(turn, self.id, self.folder / "files") for turn in self.state.turns]


@dataclass(frozen=True, slots=True)
class Summary:
    id: str
    updated: str
    turns: int
    stop: str
    request: str
    title: str  # the user's, or else the first request
    origin: str  # the session that it was forked or rerun from


def new_folder(sessions: Path) -> Path:
    return sessions / f"{datetime.datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"


def load(path: Path) -> Recording:
    state = State()
    return Recording(path, list(transcript.read(path, state)), state)


def transcripts_in(sessions: Path) -> list[Path]:
    """Least recently written first."""
    written = []
    for path in sessions.glob(f"*/{transcript.FILE_NAME}"):
        with contextlib.suppress(FileNotFoundError):  # it is being deleted
            written.append((path.stat().st_mtime_ns, path))
    return [path for _, path in sorted(written)]


def find(name: str | os.PathLike[str], sessions: Path) -> Path:
    """`name` is an id, a part of one, `last`, or the path of a transcript or its folder."""
    name = os.fspath(name)
    given = Path(os.path.expanduser(name))
    for path in (sessions / name / transcript.FILE_NAME, given / transcript.FILE_NAME, given):
        if name and os.path.isfile(path):
            return path.resolve()
    known = {path.parent.name: path for path in transcripts_in(sessions)}
    if not known:
        raise TranscriptError(f"There is no session {name!r}, nor any other in {sessions}. Check --sessions.")
    if name == "last":
        return next((path for path in reversed(known.values()) if summary(path).turns), [*known.values()][-1])
    matches = [id for id in known if id.startswith(name)] or [id for id in known if name in id]
    if len(matches) > 1:
        raise TranscriptError(f"{name!r} fits {len(matches)} sessions. Give more of one: {', '.join(matches[-5:])}.")
    if not matches:
        raise TranscriptError(
            f"There is no session {name!r}.{did_you_mean(name, known)} `orchestrator sessions` lists them."
        )
    return known[matches[0]]


def summary(path: Path) -> Summary:
    outline = outline_of(path)
    request = outline.requests[0] if outline.requests else ""
    title = read_title(path.parent) or one_line(request, LONGEST_TITLE)
    updated = datetime.datetime.fromtimestamp(path.stat().st_mtime).astimezone().isoformat(timespec="seconds")
    return Summary(path.parent.name, updated, len(outline.requests), outline.stop, request, title, outline.origin)
