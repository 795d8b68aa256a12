"""The folders that a session works in."""

from collections.abc import Mapping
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
    databases: tuple[tuple[str, str], ...] = ()  # the team's, each with the variable that holds its URL

    @property
    def files(self) -> Path:
        return self.session / "files"


def url_envs_in(*options: Mapping[str, Mapping[str, str]]) -> tuple[tuple[str, str], ...]:
    """From `databases` keys of a team file."""
    url_envs: dict[str, str] = {}
    for databases in options:
        url_envs |= {name: entry["url_env"] for name, entry in databases.items()}
    return tuple(url_envs.items())
