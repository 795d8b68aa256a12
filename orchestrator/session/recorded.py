"""The Python API for sessions that have been recorded."""

from typing import Self

from orchestrator import background
from orchestrator.core.result import Result
from orchestrator.models.pool import Pool
from orchestrator.session.api import Approve, PathLike, absolute, approver_for
from orchestrator.session.export import Format, render
from orchestrator.session.fork import fork
from orchestrator.session.live import LiveSession, Overrides, Services
from orchestrator.session.recipe import recipes
from orchestrator.session.replay import Replay, replay
from orchestrator.team.team import load_team
from orchestrator.transcript import load as recording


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
        overrides = Overrides(team, workspace=None if workspace is None else absolute(workspace))
        services = Services(Pool().get, approver_for(approve))
        conversation = LiveSession.start_rerun(self._recording, self._sessions, overrides, services)
        try:
            return [background.run(conversation.rerun(*pair)) for pair in recipes(self._recording.state.turns)]
        finally:
            background.submit(conversation.close()).result()

    def export(self, format: Format = "md") -> str:
        return render(self._recording, format)
