"""The grammar, for llama.cpp, that holds a model to the line form and to its present choices."""

import json
import re
from collections.abc import Iterable

from orchestrator.data.tables import is_table
from orchestrator.engine.planner.lines.choices import Choices
from orchestrator.engine.planner.lines.fields import rules_for
from orchestrator.engine.planner.lines.kinds import BEFORE_RULE, FORMATTED, LOOKUP, PROGRAM, QUERY, RULE
from orchestrator.engine.planner.lines.syntax import (
    AS_SPECIFIED,
    CHAT,
    EDGES,
    FOLLOW,
    FORK,
    FORMAT,
    LABELS,
    LONGEST_TASK,
    LOOK,
    NO_EDGE,
    SEVERAL,
)

MOST_STEPS = 8
# A query that was not needed costs a few seconds. A plan or a program that the model cannot write costs minutes, and an
# answer of its own about the business is a guess. A prescribed format or a second request is easily overlooked.
_BIAS = ((QUERY, 0.7), (CHAT, -1.0), (PROGRAM, -1.0), (LOOKUP, 0.7), (FORMATTED, 0.8), (SEVERAL, 0.3))
_IF_NO_DOCUMENT_IS_NAMED = (RULE, -1.5)  # the model then says Rule of what a document answers by itself
_LONGEST_FORMAT = 40  # words
_ANSWER = f"{LABELS['Completed']}:"
_MESSAGE = r"[^\n|]+"
_FIRST_LABEL = re.compile(r"\S*?\w[\[({=:]")  # as in "total=x" and "total: x"


def for_reply(choices: Choices, pauses: int | None = None) -> str:
    """With `pauses`, it is for the piece of the reply after that many tasks, and ends with the next task."""
    rules = {
        "root": f"rest{pauses - 1}" if pauses else " | ".join(_forms(choices)),
        # Having said how many steps it needs, the model adds fewer that nobody asked for.
        "heading": _heading(choices),
        "worker": _one_of(choices.workers),
        "task": rf'[^ \n|{{}}] ([^\n|{{}}] | "{{item}}"){{1,{LONGEST_TASK}}}',
    }
    if _must_copy_format(choices):
        rules["word"] = _one_of(choices.format_words)
    if choices.document_sets:
        rules |= rules_for(choices.document_sets)
    for position in range(MOST_STEPS + 1):
        rules |= _reference_rules(choices, position)
        if position < MOST_STEPS:
            rules |= _step_rules(choices, position, pauses_after_task=pauses is not None)
    return "\n".join(f"{name} ::= {rule}" for name, rule in rules.items())


def after_format(reply: str) -> str:
    """If the reply stops after copying a format: an answer that begins alike. So begun, the model keeps to it."""
    if not (reply.startswith(FORMAT) and reply.endswith(f"\n{_ANSWER}")):
        return ""
    label = _FIRST_LABEL.match(reply.removeprefix(FORMAT).lstrip())
    start = f" {label[0]}" if label else " "
    return f"root ::= {_one_of([start])} {_MESSAGE}"


def bias(choices: Choices) -> tuple[tuple[str, float], ...]:
    if choices.needs_rule:  # the document alone may well hold the answer
        return tuple((label, amount) for label, amount in _BIAS if label != QUERY)
    return (*_BIAS, _IF_NO_DOCUMENT_IS_NAMED) if QUERY in choices.kinds else ()


def _must_copy_format(choices: Choices) -> bool:
    return bool(choices.format_words) and "Completed" in choices.stops


def _forms(choices: Choices) -> list[str]:
    """The kinds of reply that are open: a plan, a message, a kind, a format, results to show, and a look at files."""
    stops = list(choices.stops)
    if _must_copy_format(choices):
        stops.remove("Completed")
    labels = [LABELS[stop] for stop in stops]
    if "Completed" in stops and not choices.has_begun:
        labels[stops.index("Completed")] = CHAT
    forms = ["heading step0", f'{_one_of(labels)} ": " {_MESSAGE}']
    forms += [_kind_form(label, choices) for label in choices.kinds]
    if choices.document_sets:
        forms.append("fields")
    if _must_copy_format(choices):
        forms.append(rf'"{FORMAT}" (" " word){{1,{_LONGEST_FORMAT}}} "\n{_ANSWER}"')
    if choices.done and choices.may_show:
        forms.append("show0")
    tables = [name for name in choices.files if is_table(name)]
    if tables:
        forms.append(f'"{LOOK}" {_one_of(tables)} (", " {_one_of(tables)}){{0,{len(tables) - 1}}}')
    texts = [name for name in choices.files if not is_table(name)]
    if texts:
        forms.append(f'"{FOLLOW}" {_one_of(texts)}')
    return forms


def _heading(choices: Choices) -> str:
    if choices.is_for_several:
        return rf'"{SEVERAL}, " [2-{MOST_STEPS}] ":\n"'
    return rf'"Plan, " ("1 step" | [2-{MOST_STEPS}] " steps") ":\n"'


def _kind_form(label: str, choices: Choices) -> str:
    if label == QUERY and choices.needs_rule:
        return f"{_one_of([BEFORE_RULE])} {_kind_form(RULE, choices)}"
    form = _one_of([label])
    if choices.kinds[label]:
        return f'{form} ": " task'
    return form


def _earlier_ids(choices: Choices, position: int) -> list[int]:
    """A line can name only the steps that are done and those above it."""
    return [*choices.done, *range(choices.first_id, choices.first_id + position)]


def _reference_rules(choices: Choices, position: int) -> dict[str, str]:
    earlier = _earlier_ids(choices, position)
    if not earlier:
        return {}
    show = f'"Show " ids{position}'
    if position > 0:
        show += f' "{AS_SPECIFIED}"?'
    return {
        f"id{position}": _one_of(map(str, earlier)),
        f"ids{position}": f'id{position} (", " id{position}){{0,{len(earlier) - 1}}}',
        f"show{position}": show,
    }


def _step_rules(choices: Choices, position: int, *, pauses_after_task: bool) -> dict[str, str]:
    start = f'"{choices.first_id + position}. " task " |"'
    if not pauses_after_task:
        start += f" rest{position}"
    following = f"show{position + 1}"
    if position + 1 < MOST_STEPS:
        following += f" | step{position + 1}"
    return {
        f"step{position}": start,
        f"rest{position}": rf'" " worker {_edge(choices, position)} "\n" ({following})',
    }


def _edge(choices: Choices, position: int) -> str:
    if not _earlier_ids(choices, position):
        return ""
    edge = f'(" | " ({_one_of(EDGES)} " " ids{position} | "{FORK} " id{position} | "{NO_EDGE}"))'
    # Only the first step may leave it out. Where it may, the model forgets its edges.
    return f"{edge}?" if position == 0 else edge


def _one_of(words: Iterable[str]) -> str:
    quoted = [json.dumps(word, ensure_ascii=False) for word in words]
    return f"({' | '.join(quoted)})"
