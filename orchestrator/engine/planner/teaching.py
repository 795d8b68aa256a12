"""The field `teach` of a JSON reply, with which the Planner proposes a lesson."""

from typing import Any

from orchestrator.core.events import Lesson
from orchestrator.core.json_schema import check_json, object_schema
from orchestrator.core.lessons import offer_of
from orchestrator.core.plan import Step
from orchestrator.core.state import State
from orchestrator.engine.planner.protocol import FinalMessage, Proposal
from orchestrator.engine.planner.reader import object_in
from orchestrator.errors import BadReply

_TEXT = {"type": "string"}
_LESSON = object_schema(
    kind={"type": "string", "enum": ["note", "column", "filter", "read"]}, table=_TEXT, name=_TEXT, value=_TEXT
)


def with_teaching(schema: dict[str, Any]) -> dict[str, Any]:
    return object_schema(**schema["properties"], teach={"anyOf": [_LESSON, {"type": "null"}]})


def read_teaching(state: State, reply: str, next_id: int) -> Proposal | FinalMessage | None:
    """None if the reply proposes nothing. Raises BadReply."""
    written = object_in(reply)
    if not written.get("teach"):
        return None
    if any(step.status == "done" for step in state.turn.graph.work()):
        raise BadReply("`teach` comes before any work, and only from the user's words. Answer with `teach` null.")
    lesson = _lesson_in(written["teach"])
    reasoning = str(written.get("plan_reasoning") or "")
    if lesson.kind == "note":
        return FinalMessage("Clarification", offer_of(lesson), reasoning, lesson)
    analysts = [card.name for card in state.rules.cards if card.reads == "tables"]
    if not analysts:
        raise BadReply("This team has no worker that could try that on the tables. Propose a note.")
    return Proposal((Step(next_id, "{input}", analysts[0]),), reasoning, shown=(next_id,), lesson=lesson)


def _lesson_in(given: Any) -> Lesson:
    if isinstance(given, dict):
        given = {key: _as_text(given.get(key)) for key in _LESSON["properties"]}
    check_json({"teach": given}, object_schema(teach=_LESSON))
    if not given["value"]:
        raise BadReply("`teach` has no `value`.")
    if given["kind"] == "note":
        return Lesson("note", value=" ".join(given["value"].split()))
    return Lesson(**given)


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value).strip()
