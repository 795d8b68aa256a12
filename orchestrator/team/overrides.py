"""Which team, model and workspace a session uses, from what the user names and what the session had."""

from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.core.events import Configured
from orchestrator.errors import UsageError
from orchestrator.team.loading import TeamSource, load_team, team_to_continue
from orchestrator.team.team import Team


@dataclass(frozen=True, slots=True)
class Overrides:
    """What the user asked for. None leaves a thing as the session has it, or at its default."""

    team: TeamSource | Team | None = None
    model: str | None = None
    base_url: str | None = None
    workspace: Path | None = None

    def resolve(self, config: Configured | None) -> tuple[Team, Path]:
        if isinstance(self.team, Team):
            team = self.team
        else:
            team = team_to_continue(config) if config and not self.team else load_team(self.team)
        if config:
            team = replace(team, embedded=config.embedded)
        workspace = self.workspace or Path(config.workspace if config else ".").resolve()
        if not workspace.is_dir():
            raise UsageError(f"The workspace {workspace} is not a folder. Name one with --workspace.")
        return team.with_model(self.model, self.base_url), workspace
