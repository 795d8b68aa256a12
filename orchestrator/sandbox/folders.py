"""The folders that a session works in."""

from dataclasses import dataclass
from pathlib import Path

from orchestrator.core.events import FileReading


@dataclass(frozen=True, slots=True)
class Folders:
    """Where a worker works."""

    workspace: Path
    session: Path  # the session's folder
    sessions: Path
    unhide: tuple[str, ...] = ()  # the team's key
    read: tuple[FileReading, ...] = ()  # how the user has settled that files are read; later ones win

    @property
    def files(self) -> Path:
        return self.session / "files"
