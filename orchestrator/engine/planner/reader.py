"""Read the Planner's reply in any of its forms: a plan, a message for the user, or a message for a worker."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from orchestrator.core.json_schema import check_json
from orchestrator.core.plan import PLANNER, USER, Dependency, Reason, Step, in_order
from orchestrator.core.roles import Example
from orchestrator.engine.planner.schema import IN_PROCESS, STOPS, plan_schema
from orchestrator.errors import BadReply
from orchestrator.models.json_reply import json_in

_KEYS = ("stop", "init_plan", "send_to")
_NUMBERED = re.compile(r"^\s*(\d{1,9})[.)]\s+(.*)", re.MULTILINE)
_ANNOTATION = re.compile(r"<\s*(sequential|interactive)(?:ly)?\s+depends?\s+on\s+([^<>]*)>", re.IGNORECASE)
_NUMBER = re.compile(r"\d{1,9}")


@dataclass(frozen=True, slots=True)
class Proposal:
    steps: tuple[Step, ...]
    reasoning: str
    outline: tuple[Step, ...] = ()  # TaskWeaver's init_plan, which is recorded but not run
    review: bool = False
    shown: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class FinalMessage:
    stop: Reason
    message: str
    reasoning: str


def read_reply(text: str, workers: Collection[str], next_id: int = 1) -> Proposal | FinalMessage:
    """Raises BadReply. `next_id` numbers a step that is dispatched without an id."""
    return read_object(json_in(text, (*_KEYS, "response")), workers, next_id)


def read_example(example: Example, workers: Collection[str]) -> Proposal | FinalMessage:
    """Raises BadReply."""
    return read_reply(example.reply, workers) if isinstance(example.reply, str) else read_object(example.reply, workers)


def read_object(reply: dict[str, Any], workers: Collection[str], next_id: int = 1) -> Proposal | FinalMessage:
    if isinstance(reply.get("response"), dict):
        reply = reply["response"]
    if not reply.keys() & _KEYS:
        raise BadReply("The reply has no `stop`. Give `stop`, with an `init_plan` or a `message`.")

    recipient = _recipient(reply.get("send_to") or USER, workers)
    listed, message, reasoning = reply.get("init_plan") or [], reply.get("message"), reply.get("plan_reasoning")
    if isinstance(listed, list) and listed and all(isinstance(step, str) for step in listed):
        listed = "\n".join(listed)
    outline = _outline(listed, recipient) if isinstance(listed, str) else ()
    if isinstance(listed, str) or not listed:
        listed = _dispatched(reply, recipient, next_id) if recipient != USER else []
    normal: dict[str, Any] = {
        "plan_reasoning": reasoning if isinstance(reasoning, str) else "",
        "stop": _spelt_as(reply.get("stop") or IN_PROCESS, STOPS) if recipient == USER else IN_PROCESS,
        "init_plan": [_step(step, workers) for step in listed] if isinstance(listed, list) else listed,
        "message": str(message) if type(message) in (int, float) else message or "",
    }
    check_json(normal, plan_schema(workers))
    if all(step["id"] != 0 for step in normal["init_plan"]):  # with no step 0, a model's 0 means none
        normal["init_plan"] = [step | {"for_each": step["for_each"] or None} for step in normal["init_plan"]]
    stop, message, reasoning = normal["stop"], normal["message"].strip(), normal["plan_reasoning"]

    if stop != IN_PROCESS and message:
        return FinalMessage(stop, message, reasoning)
    if normal["init_plan"] and stop in (IN_PROCESS, "Completed"):
        return Proposal(tuple(map(_typed, normal["init_plan"])), reasoning, outline, reply.get("then") == PLANNER)
    if stop == IN_PROCESS:
        raise BadReply("`stop` is InProcess, but no worker is given a step. Give one, or end with a reason code.")
    raise BadReply(f"`stop` is {stop}, but the `message` for the user is empty.")


def read_steps(listed: list[Any], workers: Collection[str], finished: Collection[int] = ()) -> tuple[Step, ...]:
    """Steps that a person wrote, as in an `init_plan`. Raises BadReply unless they are a valid graph."""
    steps = [_step(step, workers) for step in listed]
    check_json(steps, plan_schema(workers)["properties"]["init_plan"])
    typed = tuple(map(_typed, steps))
    in_order(typed, finished)
    return typed


def _dispatched(reply: dict[str, Any], recipient: str, next_id: int) -> list[dict[str, Any]]:
    """A message for a worker as a step, and a second step if `then` names another worker."""
    is_short_form = "then" in reply or "stop" not in reply
    task = reply.get("message") or ("{input}" if is_short_form else "")
    steps: list[dict[str, Any]] = [{"id": next_id, "send_to": recipient, "task": task}]
    if (following := reply.get("then")) and following not in (recipient, USER, PLANNER):
        steps.append({"id": next_id + 1, "send_to": following, "task": "{input}", "depends_on": [next_id]})
    return steps


def _spelt_as(value: Any, names: Iterable[str]) -> Any:
    """The name that `value` differs from only in case, spacing or marks; otherwise `value`."""

    def bare(name: str) -> str:
        return re.sub(r"[\W_]", "", name).casefold()

    if not isinstance(value, str) or value in names:
        return value
    matches = [name for name in names if bare(name) == bare(value)]
    return matches[0] if len(matches) == 1 else value


def _recipient(value: Any, workers: Collection[str]) -> str:
    name = _spelt_as(value, [*workers, USER, PLANNER])
    if name == PLANNER:
        raise BadReply("The Planner never sends to itself. Do that step yourself once you have the results.")
    if name not in [*workers, USER]:
        raise BadReply(f"`send_to` is {str(value)[:80]!r}. It must be exactly one of: {', '.join([*workers, USER])}.")
    return str(name)


def _id(value: Any) -> Any:
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        return int(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _step(step: Any, workers: Collection[str]) -> Any:
    """In the schema's spelling, where that is unambiguous. What is not is left for the schema to refuse."""
    if not isinstance(step, dict):
        return step
    edges = step.get("depends_on") or []
    normal = {name: step[name] for name in ("id", "task", "send_to") if name in step}
    normal["depends_on"] = [_edge(edge) for edge in (edges if isinstance(edges, list) else [edges])]
    normal["for_each"] = (
        _id(step.get("for_each"))
        if step.get("for_each") not in (None, "", []) and step["for_each"] is not False
        else None
    )
    if "id" in step:
        normal["id"] = _id(step["id"])
    if "send_to" in step:
        normal["send_to"] = _recipient(step["send_to"], workers)
    return normal


def _edge(edge: Any) -> Any:
    if not isinstance(edge, dict):
        return {"step": _id(edge), "kind": "sequential"}
    kind = edge.get("kind") or "sequential"
    return {
        "step": _id(edge.get("step")),
        "kind": kind.strip().lower().removesuffix("ly") if isinstance(kind, str) else kind,
    }


def _typed(step: dict[str, Any]) -> Step:
    if not step["task"].strip() and step["send_to"] != USER:
        raise BadReply(f"Step {step['id']} has an empty task.")
    edges = tuple(Dependency(edge["step"], edge["kind"]) for edge in step["depends_on"])
    return Step(step["id"], _ANNOTATION.sub("", step["task"]).strip(), step["send_to"], edges, step["for_each"])


def _outline(text: str, recipient: str) -> tuple[Step, ...]:
    """TaskWeaver's steps name no worker, so each is put down to the one being addressed."""
    steps = []
    for number, line in _NUMBERED.findall(text):
        edges = tuple(
            Dependency(int(needed), "interactive" if kind.lower() == "interactive" else "sequential")
            for kind, numbers in _ANNOTATION.findall(line)
            for needed in _NUMBER.findall(numbers)
        )
        steps.append(Step(int(number), _ANNOTATION.sub("", line).strip(), recipient, edges))
    return tuple(steps)
