"""What the engine needs to know of a team, besides its workers and the rules that the transcript records."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from orchestrator.core.roles import Role
from orchestrator.models.spec import ModelSpec
from orchestrator.models.templates import Templates


@dataclass(frozen=True, slots=True)
class EngineConfig:
    spec_of: Callable[[str], ModelSpec]  # by role
    templates: Templates
    planner: Role
    critic: Role | None
    own_critics: Mapping[str, Role]  # by worker. Each takes the place of the team's
    save_score: int | None  # a step that the critic scores this high is kept as a skill
    embeddings: ModelSpec | None  # None is the local model
