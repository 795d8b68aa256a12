"""The shapes that the Planner is asked to reply in. Both keep to the strict subset that OpenAI enforces."""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any, get_args

from orchestrator.plan import PLANNER, REASONS, USER, Kind
from orchestrator.replies import closed

IN_PROCESS = "InProcess"
STOPS = (IN_PROCESS, *REASONS)
KINDS = get_args(Kind)

_TEXT = {"type": "string"}


def plan_schema(workers: Iterable[str]) -> dict[str, Any]:
    dependency = closed(step={"type": "integer"}, kind=_one_of(KINDS))
    step = closed(
        id={"type": "integer"},
        send_to=_one_of([*workers, USER]),
        task=_TEXT,
        depends_on=_list_of(dependency),
        for_each={"type": ["integer", "null"]},
    )
    return closed(plan_reasoning=_TEXT, stop=_one_of(STOPS), init_plan=_list_of(step), message=_TEXT)


def dispatch_schema(workers: Iterable[str]) -> dict[str, Any]:
    """For small models, which invent ids and cycles when asked for a graph: one step, and who gets its result."""
    names = [*workers, USER]
    return closed(send_to=_one_of(names), message=_TEXT, stop=_one_of(STOPS), then=_one_of([*names, PLANNER]))


def dispatch_grammar(first: Collection[str], then: Iterable[str], stops: Sequence[str]) -> str:
    """`dispatch_schema` for llama.cpp, with no token spent on white space or on a field that does not apply.

    It gives work to one of `first`, whose result goes to one of `then`, or it ends in one of `stops`. A worker always
    gets the user's own words: left to reword a task, the embedded model answers it instead.
    """

    def choice(names: Iterable[str]) -> str:
        return " | ".join(json.dumps(f'"{name}"', ensure_ascii=False) for name in names)

    work = rf'({choice(first)}) ",\"then\":" ({choice(then)})'
    word = rf'"\"{USER}\",\"message\":\"" ([^"\\\x00-\x1f] | "\\" ["\\nt])+ "\",\"stop\":" ({choice(stops)})'
    return rf'root ::= "{{\"send_to\":" ({" | ".join([work] * bool(first) + [word] * bool(stops))}) "}}"'


def _one_of(names: Iterable[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(names)}


def _list_of(item: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": item}
