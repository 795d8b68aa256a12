"""A held plan as the user edits it. It is shown as steps or as YAML, never both, so what is shown is what runs."""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StrictInt, TypeAdapter, ValidationError

from orchestrator.core.plan import USER
from orchestrator.engine.plan_file.loading import parse_document
from orchestrator.engine.plan_file.writing import dump_entries
from orchestrator.errors import TeamError, UsageError


class Entry(BaseModel):
    """A step, as far as the editor looks into it. The session checks the whole before it runs."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue] = Field(init=False)

    id: StrictInt
    task: str
    send_to: str

    def get(self, key: str) -> Any:
        return self.__pydantic_extra__.get(key)

    @property
    def code(self) -> str:
        """Its `run`, which is a mapping for a chart."""
        run = self.get("run")
        return run if isinstance(run, str) else json.dumps(run, ensure_ascii=False)

    @property
    def edges(self) -> list[Any]:
        written = self.get("depends_on")
        if written is None:
            return []
        return written if isinstance(written, list) else [written]

    @property
    def waits_for(self) -> list[Any]:
        return [_step_of(edge) for edge in self.edges]

    def with_edges(self, edges: list[Any]) -> "Entry":
        fields = self.model_dump()
        fields.pop("depends_on", None)
        if edges:
            fields["depends_on"] = list({str(_step_of(edge)): edge for edge in edges}.values())
        return Entry(**fields)


@dataclass(frozen=True, slots=True)
class Editor:
    steps: list[Entry]
    yaml: str | None = None  # if that is what is shown
    problem: str = ""


def as_steps(content: str | list[Entry]) -> Editor:
    """YAML that rows cannot hold stays as it is, with the reason."""
    if not isinstance(content, str):
        return Editor(content)
    try:
        return Editor(_entries_in(content))
    except (TeamError, UsageError) as error:
        return Editor([], content, str(error))


def as_text(content: str | list[Entry]) -> Editor:
    if isinstance(content, str):
        return Editor([], content)
    return Editor([], dump_entries([step.model_dump() for step in content]))


def with_step_added(steps: list[Entry], worker: str) -> list[Entry]:
    """It comes after the last step, and takes that one's place in the answer."""
    work = [step for step in steps if step.send_to != USER]
    added = Entry(id=max((step.id for step in steps), default=0) + 1, task="", send_to=worker)
    if work:
        added = added.with_edges([work[-1].id])
    answers = [step.with_edges([*step.edges, added.id]) for step in steps if step.send_to == USER]
    return [*work, added, *answers]


def without_step(steps: list[Entry], id: int) -> list[Entry]:
    """What waited for it waits for what it waited for."""
    inherited = next((step.edges for step in steps if step.id == id), [])
    kept = []
    for step in steps:
        if step.id == id:
            continue
        if id in step.waits_for:
            own = [edge for edge in step.edges if _step_of(edge) != id]
            kept.append(step.with_edges([*inherited, *own]))
        else:
            kept.append(step)
    return kept


def _entries_in(text: str) -> list[Entry]:
    data = parse_document("The plan", text.encode(errors="replace").decode()).data
    if isinstance(data, dict) and data.keys() == {"steps"}:
        data = data["steps"]
    try:
        return TypeAdapter(list[Entry]).validate_python(data)
    except ValidationError:
        raise UsageError("Only a list of steps, each with `id`, `task` and `send_to`, can be shown as steps.") from None


def _step_of(edge: Any) -> Any:
    return edge.get("step") if isinstance(edge, dict) else edge
