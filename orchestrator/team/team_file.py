"""The one definition of a team file. Its JSON Schema is made from these types."""

from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError, with_config
from pydantic.json_schema import GenerateJsonSchema

from orchestrator.core.events import Limits
from orchestrator.core.plan import PLANNER
from orchestrator.core.roles import DEFAULT_MODEL, Role
from orchestrator.engine.worker import Worker
from orchestrator.models.spec import ModelEntry

_NAME = r"^[A-Za-z_]\w*$"
_NamedModel = Annotated[
    ModelEntry, BeforeValidator(lambda entry: {"model": entry} if isinstance(entry, str) else entry)
]


@dataclass(frozen=True, kw_only=True)
class PlannerRole(Role):
    review: Literal["always", "auto"] | None = None


@dataclass(frozen=True)
class Skills:
    folder: str = ""
    save_score: int | None = field(default=None, metadata={"ge": 1, "le": 10})


class DatabaseEntry(BaseModel, extra="forbid", frozen=True):
    url_env: str = Field(pattern=_NAME)


class WorkerEntry(BaseModel, extra="allow", frozen=True):
    """Its other keys are checked once its type is imported, since the type defines them."""

    type: str

    @property
    def options(self) -> dict[str, Any]:
        return self.model_dump()

    @property
    def model(self) -> Any:
        return (self.model_extra or {}).get("model", DEFAULT_MODEL)

    @property
    def critic(self) -> Role | None:
        """Its own. The key's mistakes are reported with those of the worker's other keys."""
        given = (self.model_extra or {}).get("critic")
        if not isinstance(given, dict):
            return None
        try:
            return TypeAdapter(Role).validate_python(given)
        except ValidationError:
            return None


class TeamFile(BaseModel, extra="forbid", frozen=True):
    extends: str | None = None  # laid under the other keys as the file is read
    workers: dict[str, WorkerEntry] = Field(min_length=1)
    models: dict[str, _NamedModel] = {}
    planner: PlannerRole = PlannerRole()
    embeddings: _NamedModel | None = None
    critic: Role | None = None
    skills: Skills = Skills()
    user_code: Literal["refuse", "allow"] = "refuse"
    default_agent: str = PLANNER
    limits: Limits = Limits()
    prompts: str | None = None
    unhide: list[str] = []
    databases: dict[str, DatabaseEntry] = Field({}, json_schema_extra={"propertyNames": {"pattern": _NAME}})


@with_config(extra="forbid")
@dataclass(frozen=True, kw_only=True)
class _WorkerOptions(Role):
    """The keys that every worker takes."""

    type: str
    description: str = ""
    timeout: float | None = field(default=None, metadata={"gt": 0})
    approve: bool = False
    output: dict[str, Any] | None = None
    critic: Role | None = None


class _WithoutNulls(GenerateJsonSchema):
    """A key that is None by default is left out of the file, and is never written as null."""

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])


@cache
def team_schema() -> dict[str, Any]:
    schema = TeamFile.model_json_schema(schema_generator=_WithoutNulls)
    schema["$defs"]["ModelEntry"]["type"] = ["object", "string"]
    schema["$defs"]["ModelEntry"]["properties"]["temperature"] = {"type": ["number", "null"], "minimum": 0}
    return schema


def worker_schema(kind: type[Worker]) -> dict[str, Any]:
    shared = _shared_worker_schema()
    return shared | {"properties": shared["properties"] | kind.options_schema, "required": list(kind.required_options)}


@cache
def _shared_worker_schema() -> dict[str, Any]:
    return TypeAdapter(_WorkerOptions).json_schema(schema_generator=_WithoutNulls)
