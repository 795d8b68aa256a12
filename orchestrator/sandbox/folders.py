"""The folders that a session works in."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Folders:
    """Where a worker works."""

    workspace: Path
    session: Path  # the session's folder
    sessions: Path
    unhide: tuple[str, ...] = ()  # the team's key

    @property
    def files(self) -> Path:
        return self.session / "files"
