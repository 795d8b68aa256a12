"""The Python API for sessions that have been recorded."""

import contextlib
from pathlib import Path
from typing import Self

from orchestrator import background
from orchestrator.core.result import Result
from orchestrator.errors import UsageError
from orchestrator.session.api import Approve, PathLike, Session, absolute
from orchestrator.session.export import Format, render, save
from orchestrator.session.fork import fork
from orchestrator.session.plans import Params
from orchestrator.session.replay import Replay, replay
from orchestrator.session.undo import Undone, undo
from orchestrator.team.loading import load_team
from orchestrator.transcript import load as recording
from orchestrator.transcript.file import FILE_NAME, Writer


class Transcript:
    """A session as it stood when it was read. `id` may be abbreviated, or be "last", or a path."""

    def __init__(self, id: PathLike, *, sessions: PathLike = "sessions") -> None:
        self._sessions = absolute(sessions)
        self._recording = recording.load(recording.find(id, self._sessions))

    @staticmethod
    def ids(sessions: PathLike = "sessions") -> list[str]:
        """Least recently written first."""
        return [path.parent.name for path in recording.transcripts_in(absolute(sessions))]

    @property
    def id(self) -> str:
        return self._recording.id

    @property
    def results(self) -> list[Result]:
        """One for each turn."""
        return self._recording.results()

    def replay(self, team: PathLike | None = None) -> Replay:
        """Check the engine against the recording, offline; with `team`, check that team."""
        return background.submit(replay(self._recording, None if team is None else load_team(team))).result()

    def fork(self, turn: int | None = None) -> Self:
        """A new session that holds the first `turn` turns. Go on with it through `Session.open`."""
        return type(self)(fork(self._recording, turn, self._sessions), sessions=self._sessions)

    def rerun(
        self, team: PathLike | None = None, *, workspace: PathLike | None = None, approve: Approve = False
    ) -> list[Result]:
        """Do the recorded steps again on today's files, with no model, as a new session."""
        path = self._recording.path
        with Session.rerun(path, team, workspace=workspace, sessions=self._sessions, approve=approve) as session:
            return [session.resume() for _ in self._recording.state.turns]

    def undo(self, *, overwrite: bool = False) -> Undone:
        """As `Session.undo`, with no need of the team or a model."""
        if self._recording.path.name != FILE_NAME:
            raise UsageError("This transcript is not in its session's folder, where the copies of your files are.")
        with contextlib.closing(Writer(self._recording.folder)):  # for its lock
            return undo(self._recording.folder, Path(self._recording.state.config.workspace), overwrite=overwrite)

    def export(self, format: Format = "md", *, params: Params | None = None) -> str:
        """`yaml` is a plan file, in which each literal that equals a value of `params` becomes that parameter."""
        return render(self._recording, format, params)

    def save(self, file: PathLike, format: str | None = None, *, params: Params | None = None) -> tuple[str, ...]:
        """Export to a file, by its ending unless `format` says otherwise. `docx` is the report, for Word.

        For a plan file, it returns notes on what will stay fixed from run to run.
        """
        return save(self._recording, absolute(file), format, params)
