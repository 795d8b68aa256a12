"""Read a JSON reply in any of its forms: a plan, a message for the user, or a message for a worker."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from orchestrator.core.json_schema import check_json
from orchestrator.core.plan import PLANNER, USER, Dependency, Kind, Step, in_order
from orchestrator.core.roles import Example
from orchestrator.engine.planner.branching import output_in, run_in, when_in
from orchestrator.engine.planner.protocol import FinalMessage, Proposal
from orchestrator.engine.planner.schema import IN_PROCESS, STOPS, plan_schema, written_step_schema
from orchestrator.errors import BadReply
from orchestrator.models.json_reply import json_in

_KEYS = ("stop", "init_plan", "send_to")
_NUMBERED = re.compile(r"^\s*(\d{1,9})[.)]\s+(.*)", re.MULTILINE)
_ANNOTATION = re.compile(r"<\s*(sequential|interactive)(?:ly)?\s+depends?\s+on\s+([^<>]*)>", re.IGNORECASE)
_NUMBER = re.compile(r"\d{1,9}")


def read_reply(text: str, workers: Collection[str], next_id: int = 1) -> Proposal | FinalMessage:
    """Raises BadReply. `next_id` numbers a step that is dispatched without an id."""
    return read_object(object_in(text), workers, next_id)


def object_in(text: str) -> dict[str, Any]:
    """Raises BadReply."""
    return json_in(text, (*_KEYS, "response"))


def read_example(example: Example, workers: Collection[str]) -> Proposal | FinalMessage:
    """Raises BadReply."""
    if isinstance(example.reply, str):
        return read_reply(example.reply, workers)
    return read_object(example.reply, workers)


def read_object(reply: dict[str, Any], workers: Collection[str], next_id: int = 1) -> Proposal | FinalMessage:
    if isinstance(reply.get("response"), dict):
        reply = reply["response"]
    if not reply.keys() & _KEYS:
        raise BadReply("The reply has no `stop`. Give `stop`, with an `init_plan` or a `message`.")

    recipient = _recipient(reply.get("send_to") or USER, workers)
    listed = reply.get("init_plan") or []
    outline: tuple[Step, ...] = ()
    if _is_prose(listed):
        outline = _outline(listed, recipient)
        listed = []
    if not listed and recipient != USER:
        listed = _dispatched(reply, recipient, next_id)

    normal = _normal_reply(reply, listed, recipient, workers)
    check_json(normal, plan_schema(workers, over_files=True))
    _check_patterns(normal["init_plan"])
    stop = normal["stop"]
    message = normal["message"].strip()
    reasoning = normal["plan_reasoning"]
    steps = _without_false_forks(normal["init_plan"])

    if stop != IN_PROCESS and message:
        return FinalMessage(stop, message, reasoning)
    if steps and stop in (IN_PROCESS, "Completed"):
        typed = tuple(map(_typed, steps, listed))
        return Proposal(typed, reasoning, outline, review=reply.get("then") == PLANNER)
    if stop == IN_PROCESS:
        raise BadReply("`stop` is InProcess, but no worker is given a step. Give one, or end with a reason code.")
    raise BadReply(f"`stop` is {stop}, but the `message` for the user is empty.")


def read_steps(
    listed: list[Any], workers: Collection[str], finished: Collection[int] = (), *, may_run: bool = False
) -> tuple[Step, ...]:
    """Steps that a person wrote, as in an `init_plan`. Raises BadReply unless they are a valid graph.

    `may_run` is for the operator's own steps, which alone may hold `run`.
    """
    steps = tuple(read_step(written, workers, may_run=may_run) for written in listed)
    in_order(steps, finished)
    return steps


def read_step(written: Any, workers: Collection[str], *, may_run: bool = False) -> Step:
    """One of the steps of `read_steps`. Raises BadReply."""
    normal = _normal_step(written, workers)
    try:
        check_json(normal, written_step_schema(workers))
    except BadReply as error:
        raise BadReply(str(error).replace("In the reply: ", "In a step: ")) from None
    step = _typed(normal, written)
    if written.get("run") is None:
        return step
    if not may_run:
        raise BadReply(f"Step {step.id} holds `run`, which only a plan file or a program's own plan may.")
    return replace(step, run=run_in(written["run"], step.id))


def _normal_reply(reply: dict[str, Any], steps: Any, recipient: str, workers: Collection[str]) -> dict[str, Any]:
    """In the schema's spelling, where that is unambiguous. What is not is left for the schema to refuse."""
    reasoning = reply.get("plan_reasoning")
    if not isinstance(reasoning, str):
        reasoning = ""
    stop = IN_PROCESS
    if recipient == USER:
        stop = _spelt_as(reply.get("stop") or IN_PROCESS, STOPS)
    if isinstance(steps, list):
        steps = [_normal_step(step, workers) for step in steps]
    message = reply.get("message")
    if type(message) in (int, float):
        message = str(message)
    return {"plan_reasoning": reasoning, "stop": stop, "init_plan": steps, "message": message or ""}


def _normal_step(step: Any, workers: Collection[str]) -> Any:
    if not isinstance(step, dict):
        return step
    normal = {name: step[name] for name in ("id", "task", "send_to") if name in step}
    if "id" in step:
        normal["id"] = _id(step["id"])
    if "send_to" in step:
        normal["send_to"] = _recipient(step["send_to"], workers)

    edges = step.get("depends_on") or []
    if not isinstance(edges, list):
        edges = [edges]
    normal["depends_on"] = [_normal_edge(edge) for edge in edges]

    source = step.get("for_each")
    is_unset = source is False or source in (None, "", [])
    normal["for_each"] = None if is_unset else _id(source)
    return normal


def _normal_edge(edge: Any) -> Any:
    if not isinstance(edge, dict):
        return {"step": _id(edge), "kind": "sequential"}
    kind = edge.get("kind") or "sequential"
    if isinstance(kind, str):
        kind = kind.strip().lower().removesuffix("ly")
    return {"step": _id(edge.get("step")), "kind": kind}


def _check_patterns(steps: list[dict[str, Any]]) -> None:
    """Words such as "step 1" would be a pattern that matches no file."""
    for step in steps:
        if isinstance(step["for_each"], str) and not re.search(r"[*?.]", step["for_each"]):
            raise BadReply(f"The `for_each` of step {step['id']} must be a step's id, or a pattern such as a/*.pdf.")


def _without_false_forks(steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """With no step 0, a model's `for_each: 0` means none."""
    if any(step["id"] == 0 for step in steps):
        return steps
    return [step | {"for_each": step["for_each"] or None} for step in steps]


def _dispatched(reply: dict[str, Any], recipient: str, next_id: int) -> list[dict[str, Any]]:
    """A message for a worker as a step, and a second step if `then` names another worker."""
    task = reply.get("message") or ""
    is_short_form = "then" in reply or "stop" not in reply
    if not task and is_short_form:
        task = "{input}"
    steps: list[dict[str, Any]] = [{"id": next_id, "send_to": recipient, "task": task}]
    following = reply.get("then")
    if following and following not in (recipient, USER, PLANNER):
        steps.append({"id": next_id + 1, "send_to": following, "task": "{input}", "depends_on": [next_id]})
    return steps


def _spelt_as(value: Any, names: Iterable[str]) -> Any:
    """The name that `value` differs from only in case, spacing or marks; otherwise `value`."""
    if not isinstance(value, str) or value in names:
        return value
    matches = [name for name in names if _bare(name) == _bare(value)]
    return matches[0] if len(matches) == 1 else value


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _recipient(value: Any, workers: Collection[str]) -> str:
    allowed = [*workers, USER]
    name = _spelt_as(value, [*allowed, PLANNER])
    if name == PLANNER:
        raise BadReply("The Planner never sends to itself. Do that step yourself once you have the results.")
    if name not in allowed:
        raise BadReply(f"`send_to` is {str(value)[:80]!r}. It must be exactly one of: {', '.join(allowed)}.")
    return str(name)


def _id(value: Any) -> Any:
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        return int(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _typed(step: dict[str, Any], written: dict[str, Any]) -> Step:
    """It never takes `run`, so no model's plan can hold that."""
    if not step["task"].strip() and step["send_to"] != USER:
        raise BadReply(f"Step {step['id']} has an empty task.")
    edges = tuple(Dependency(edge["step"], edge["kind"]) for edge in step["depends_on"])
    output = output_in(written.get("output"), step["id"])
    when = when_in(written.get("when"), step["id"])
    return Step(step["id"], _without_annotations(step["task"]), step["send_to"], edges, step["for_each"], output, when)


def _is_prose(plan: Any) -> bool:
    """Whether it is TaskWeaver's `init_plan`: numbered lines, as one text or as a list."""
    if isinstance(plan, list):
        return bool(plan) and all(isinstance(line, str) for line in plan)
    return isinstance(plan, str)


def _outline(plan: str | list[str], recipient: str) -> tuple[Step, ...]:
    """TaskWeaver's steps name no worker, so each is put down to the one being addressed."""
    text = plan if isinstance(plan, str) else "\n".join(plan)
    steps = []
    for number, line in _NUMBERED.findall(text):
        steps.append(Step(int(number), _without_annotations(line), recipient, _annotated_edges(line)))
    return tuple(steps)


def _annotated_edges(line: str) -> tuple[Dependency, ...]:
    edges = []
    for word, numbers in _ANNOTATION.findall(line):
        kind: Kind = "interactive" if word.lower() == "interactive" else "sequential"
        for needed in _NUMBER.findall(numbers):
            edges.append(Dependency(int(needed), kind))
    return tuple(edges)


def _without_annotations(task: str) -> str:
    return _ANNOTATION.sub("", task).strip()
