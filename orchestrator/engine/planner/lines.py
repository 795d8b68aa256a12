"""The short form in which a small local model plans, one step a line. It stands for the same JSON as any other reply.

    Plan, 2 steps:
    1. List the towns in shops.csv | Coder
    2. Write a slogan for {item} | Writer | for each in 1
    Show 1, 2

`Look first: shops.csv` is a plan that shows the Planner a file before the work.
After `Show 1 as specified` it sees the result, copies the user's `Format:` and then fills that in as its answer.
Where both SQL and code could do a step, it first says what the step is: `query by Analyst`, `chart by Coder`.
`Answer: text` and its like end the turn.
"""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.core.plan import USER, Reason, Step, fill
from orchestrator.engine.planner.schema import IN_PROCESS
from orchestrator.errors import BadReply
from orchestrator.text import counted, one_line

MOST_STEPS = 8
LONGEST_TASK = 240  # characters
LABELS: dict[Reason, str] = {
    "Completed": "Answer",
    "Clarification": "Unclear",
    "AdditionalInformation": "Missing",
    "SecurityRisks": "Harmful",
    "TaskFailure": "Failed",
}
PROGRAM = "program"
# Between a query and a program the model is often near even, and a query that it did not need costs far less than a
# program that it cannot write. For charts, statistics and edits it prefers code by more than this.
_PROGRAM_BIAS = -2.0
LOOK = "Look first: "
AS_SPECIFIED = " as specified"
_FORMAT = "Format:"
_LONGEST_FORMAT = 40  # words
_ANSWER = f"{LABELS['Completed']}:"
_MESSAGE = r"[^\n|]+"
_FIRST_LABEL = re.compile(r"\S*?\w[\[({=:]")  # as in "total=x" and "total: x"

_EDGES = {"after": "sequential", "after seeing": "interactive"}
_FORK = "for each in"
_NO_EDGE = "independent"
_IDS = r"\d{1,9}(?:, \d{1,9})*"
_STEP = re.compile(
    rf"(\d{{1,9}})\. ([^|]+) \| (?:\w+ by )?(\S+)(?: \| ({'|'.join([*_EDGES, _FORK])}) ({_IDS})| \| {_NO_EDGE})?"
)
_SHOW = re.compile(rf"Show ({_IDS})(?:{AS_SPECIFIED})?")


@dataclass(frozen=True, slots=True)
class Choices:
    """What the model may write at one point of a turn."""

    workers: Sequence[str]
    first_id: int
    done: Sequence[int]  # the steps that new ones may depend on
    stops: Sequence[Reason]
    may_show: bool  # whether results so far may be given as the answer
    files: Sequence[str]  # those that it may look at
    format_words: Sequence[str] = ()  # if the user prescribed a format, the words that it is to be copied from


def grammar(choices: Choices, pauses: int | None = None) -> str:
    """For llama.cpp. A step can depend only on those that are done and those above it.

    With `pauses`, it is for the piece of the reply after that many tasks, and ends with the next task.
    """
    first_id, done = choices.first_id, choices.done
    has_format = bool(choices.format_words) and "Completed" in choices.stops
    stops = [stop for stop in choices.stops if not (has_format and stop == "Completed")]
    replies = ["heading step0", rf'{_one_of(LABELS[stop] for stop in stops)} ": " {_MESSAGE}']
    if has_format:
        replies.append(rf'"{_FORMAT}" (" " word){{1,{_LONGEST_FORMAT}}} "\n{_ANSWER}"')
    if done and choices.may_show:
        replies.append("show0")
    if choices.files:
        file = _one_of(choices.files)
        replies.append(f'"{LOOK}" {file} (", " {file}){{0,{len(choices.files) - 1}}}')
    rules = {
        "root": f"rest{pauses - 1}" if pauses else " | ".join(replies),
        # Having said how many steps it needs, the model adds fewer that nobody asked for.
        "heading": rf'"Plan, " ("1 step" | [2-{MOST_STEPS}] " steps") ":\n"',
        "worker": _one_of(choices.workers),
        "task": rf'[^ \n|{{}}] ([^\n|{{}}] | "{{item}}"){{1,{LONGEST_TASK}}}',
    }
    if has_format:
        rules["word"] = _one_of(choices.format_words)
    for n in range(MOST_STEPS + 1):
        earlier, edge = [*done, *range(first_id, first_id + n)], ""
        if earlier:
            rules[f"id{n}"] = _one_of(map(str, earlier))
            rules[f"ids{n}"] = f'id{n} (", " id{n}){{0,{len(earlier) - 1}}}'
            rules[f"show{n}"] = f'"Show " ids{n}' + (f' "{AS_SPECIFIED}"?' if n else "")
            edge = f'(" | " ({_one_of(_EDGES)} " " ids{n} | "{_FORK} " id{n} | "{_NO_EDGE}"))'
            edge += "" if n else "?"  # where it may leave them out, the model forgets its edges
        if n < MOST_STEPS:
            following = f"show{n + 1} | step{n + 1}" if n + 1 < MOST_STEPS else f"show{n + 1}"
            rules[f"step{n}"] = f'"{first_id + n}. " task " |"' + (f" rest{n}" if pauses is None else "")
            rules[f"rest{n}"] = rf'" " worker {edge} "\n" ({following})'
    return "\n".join(f"{name} ::= {rule}" for name, rule in rules.items())


def bias(choices: Choices) -> tuple[tuple[str, float], ...]:
    has_kinds = any(worker.startswith(f"{PROGRAM} by ") for worker in choices.workers)
    return ((f" {PROGRAM}", _PROGRAM_BIAS),) if has_kinds else ()


def grammar_after_format(reply: str) -> str:
    """If the reply stops after copying a format: an answer that begins alike. So begun, the model keeps to it."""
    if not (reply.startswith(_FORMAT) and reply.endswith(f"\n{_ANSWER}")):
        return ""
    label = _FIRST_LABEL.match(reply.removeprefix(_FORMAT).lstrip())
    return f"root ::= {_one_of([' ' + (label[0] if label else '')])} {_MESSAGE}"


def tasks_before_pause(reply: str) -> list[str]:
    """The tasks so far, if the reply stops where the last one's worker is due."""
    steps = reply.split("\n")[1:] if reply.endswith(" |") else []
    return [step.partition(". ")[2].partition(" |")[0] for step in steps]


def expand(text: str, first_id: int) -> tuple[dict[str, Any], tuple[int, ...]]:
    """The reply as the Planner's JSON, and the steps whose results are to be shown. Raises BadReply."""
    text = text.strip()
    if said := message_in(text):
        return {"stop": said[0], "message": said[1]}, ()
    *lines, last = text.split("\n")
    if not (shown := _SHOW.fullmatch(last)):
        raise BadReply("The reply is in none of the forms. End a plan with a line such as `Show 1`.")
    return {"stop": IN_PROCESS, "init_plan": [_step(line) for line in lines[1:]]}, _numbers(shown[1])


def message_in(text: str) -> tuple[Reason, str] | None:
    if text.startswith(_FORMAT):
        text = text.partition("\n")[2]
    label, _, message = text.partition(": ")
    return next(((stop, message) for stop, own in LABELS.items() if own == label), None)


def write_plan(steps: Sequence[Step], request: str) -> str:
    """For a team's own examples, which are given as JSON."""
    work = [step for step in steps if step.send_to != USER]
    lines = [f"Plan, {counted(len(work), 'step')}:"]
    for step in work:
        needed = step.prerequisites()
        edge = f"{'after seeing' if 'interactive' in needed.values() else 'after'} {_listed(needed)}" if needed else ""
        edge = edge or ("" if step is work[0] else _NO_EDGE)
        edge = edge if step.for_each is None else f"{_FORK} {step.for_each}"
        task = one_line(fill(step.task, request, None, {}), LONGEST_TASK)
        lines.append(" | ".join(filter(None, [f"{step.id}. {task}", step.send_to, edge])))
    return "\n".join([*lines, f"Show {_listed(final_steps(work))}"])


def final_steps(steps: Sequence[Step]) -> list[int]:
    needed = {step_id for step in steps for step_id in step.prerequisites()}
    return [step.id for step in steps if step.id not in needed]


def _step(line: str) -> dict[str, Any]:
    if not (found := _STEP.fullmatch(line)):
        raise BadReply(f"{line[:80]!r} is not a step. Write it as: 1. task | worker")
    number, task, worker, edge, ids = found.groups()
    step: dict[str, Any] = {"id": int(number), "task": task.strip(), "send_to": worker}
    if edge == _FORK:
        step["for_each"] = _numbers(ids)[0]
    elif edge:
        step["depends_on"] = [{"step": needed, "kind": _EDGES[edge]} for needed in _numbers(ids)]
    return step


def _numbers(ids: str) -> tuple[int, ...]:
    return tuple(dict.fromkeys(map(int, ids.split(", "))))


def _listed(ids: Collection[int]) -> str:
    return ", ".join(map(str, ids))


def _one_of(words: Iterable[str]) -> str:
    return f"({' | '.join(json.dumps(word, ensure_ascii=False) for word in words)})"
