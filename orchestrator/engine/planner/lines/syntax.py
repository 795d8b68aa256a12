"""The short form in which a small local model plans, one step a line. It stands for the same JSON as any other reply.

    Plan, 2 steps:
    1. List the towns in shops.csv | Coder
    2. Write a slogan for {item} | Writer | for each in 1
    Show 1, 2

Most requests take less: the name of their kind, such as `Query` or `Chart: pay by team`. kinds.py has those.
`Look first: shops.csv` and `Follow job.txt` are plans that show the Planner a file before the work.
After `Formatted` or `Show 1 as specified` it sees the result, copies the user's `Format:` and then fills that in.
`Answer: text` and its like end the turn.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any

from orchestrator.core.plan import USER, Reason, Step, fill
from orchestrator.engine.planner.schema import IN_PROCESS
from orchestrator.errors import BadReply
from orchestrator.text import counted, one_line

LONGEST_TASK = 240  # characters
LARGE_TEAM = 9  # workers
LABELS: dict[Reason, str] = {
    "Completed": "Answer",
    "Clarification": "Unclear",
    "AdditionalInformation": "Missing",
    "SecurityRisks": "Harmful",
    "TaskFailure": "Failed",
}
CHAT = "Chat"  # an answer before any work. Offered `Answer`, the model answers questions about the business too
SEVERAL = "Several"  # heads a plan in which each step is a thing that was asked for
FOLLOW = "Follow "
LOOK = "Look first: "
AS_SPECIFIED = " as specified"
FORMAT = "Format:"
EDGES = {"after": "sequential", "after seeing": "interactive"}
FORK = "for each in"
NO_EDGE = "independent"

_IDS = r"\d{1,9}(?:, \d{1,9})*"
_EDGE = rf" \| ({'|'.join([*EDGES, FORK])}) ({_IDS})| \| {NO_EDGE}"
_STEP = re.compile(rf"(\d{{1,9}})\. ([^|]+) \| (?:\w+ by )?(\S+)(?:{_EDGE})?")
_SHOW = re.compile(rf"Show ({_IDS})(?:{AS_SPECIFIED})?")


def expand(text: str) -> tuple[dict[str, Any], tuple[int, ...]]:
    """The reply as the Planner's JSON, and the steps whose results are to be shown. Raises BadReply."""
    text = text.strip()
    said = message_in(text)
    if said:
        stop, message = said
        return {"stop": stop, "message": message}, ()
    lines = text.split("\n")
    shown = _SHOW.fullmatch(lines[-1])
    if not shown:
        raise BadReply("The reply is in none of the forms. End a plan with a line such as `Show 1`.")
    steps = [_read_step(line) for line in lines[1:-1]]
    return {"stop": IN_PROCESS, "init_plan": steps}, _numbers(shown[1])


def message_in(text: str) -> tuple[Reason, str] | None:
    if text.startswith(FORMAT):
        text = text.partition("\n")[2]
    label, _, message = text.partition(": ")
    if label == CHAT:
        return "Completed", message
    for stop, own_label in LABELS.items():
        if own_label == label:
            return stop, message
    return None


def tasks_before_pause(reply: str) -> list[str]:
    """The tasks so far, if the reply stops where the last one's worker is due."""
    if not reply.endswith(" |"):
        return []
    tasks = []
    for line in reply.split("\n")[1:]:
        without_number = line.partition(". ")[2]
        tasks.append(without_number.partition(" |")[0])
    return tasks


def write_plan(steps: Sequence[Step], request: str) -> str:
    work = [step for step in steps if step.send_to != USER]
    lines = [f"Plan, {counted(len(work), 'step')}:"]
    for step in work:
        task = one_line(fill(step.task, request, None, {}), LONGEST_TASK)
        line = f"{step.id}. {task} | {step.send_to}"
        if step.for_each is not None or step.prerequisites():
            line += f" | {_write_edge(step)}"
        elif step is not work[0]:
            line += f" | {NO_EDGE}"
        lines.append(line)
    lines.append(f"Show {_listed(final_steps(work))}")
    return "\n".join(lines)


def final_steps(steps: Sequence[Step]) -> list[int]:
    """The ids of those that no other step needs."""
    needed: set[int] = set()
    for step in steps:
        needed.update(step.prerequisites())
    return [step.id for step in steps if step.id not in needed]


def _write_edge(step: Step) -> str:
    if step.for_each is not None:
        return f"{FORK} {step.for_each}"
    needed = step.prerequisites()
    if "interactive" in needed.values():
        return f"after seeing {_listed(needed)}"
    return f"after {_listed(needed)}"


def _read_step(line: str) -> dict[str, Any]:
    found = _STEP.fullmatch(line)
    if not found:
        raise BadReply(f"{line[:80]!r} is not a step. Write it as: 1. task | worker")
    number, task, worker, edge, ids = found.groups()
    step: dict[str, Any] = {"id": int(number), "task": task.strip(), "send_to": worker}
    if edge == FORK:
        step["for_each"] = _numbers(ids)[0]
    elif edge:
        step["depends_on"] = [{"step": needed, "kind": EDGES[edge]} for needed in _numbers(ids)]
    return step


def _numbers(ids: str) -> tuple[int, ...]:
    return tuple(dict.fromkeys(map(int, ids.split(", "))))


def _listed(ids: Collection[int]) -> str:
    return ", ".join(map(str, ids))
