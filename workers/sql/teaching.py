"""A step that makes an offer of what the user wants to hold from now on."""

import json
import re
from dataclasses import replace
from functools import partial

from orchestrator.plugin import Data, Lesson, Message, Outcome, StepContext, offer_of, one_line

_ATTEMPTS = 2
_LONGEST_DESCRIPTION = 300  # characters
_NAME = re.compile(r"\w+")
_REMARK = re.compile(r"\(.*?\)")  # in a line of the outline, such as a column's values
_COLUMN = re.compile(r"New column of (\S+): (\w+) = (.+)")
_FILTER = re.compile(r"Keep rows of (\S+) where (.+)")
_HEADER = re.compile(r"Header of (\S+): line (\d+)")
_DATES = re.compile(r"Dates of (\S+): (day|month) before \w+")


async def teach(step: StepContext, data: Data, lesson: Lesson, seconds: float) -> Outcome:
    """A Planner that only named the kind of request leaves the lesson to be worked out here."""
    if lesson.kind:
        return await _tried(step, data, lesson, seconds)
    room = step.model_profile.schema.within(step.window)
    outline = await step.look("outline", partial(data.outline, step, room))
    if not outline["tables"]:
        return _as_note(step)

    words = _in_table_names(step.request, outline["files"])
    tables = _most_named([*outline["tables"], *outline["more_tables"]], words)
    conversation = [Message("user", "\n".join([*tables, "", words]))]
    problem = ""
    for _ in range(_ATTEMPTS):
        reply = await step.ask(step.render("sql/teach"), conversation, grammar=_grammar(tables))
        written = lesson_in(reply)
        if written is None:
            return _as_note(step)
        outcome = await _tried(step, data, written, seconds)
        if outcome.error is None:
            return outcome
        problem = one_line(outcome.error, 300)
        conversation += [Message("assistant", reply), Message("user", problem)]
    return _as_note(step, f"I found no rule for it that works on the tables. {problem}")


def lesson_in(reply: str) -> Lesson | None:
    """None for a note."""
    reply = reply.strip()
    found = _COLUMN.fullmatch(reply)
    if found:
        return Lesson("column", *found.groups())
    found = _FILTER.fullmatch(reply)
    if found:
        return Lesson("filter", found[1], value=found[2])
    found = _HEADER.fullmatch(reply)
    if found:
        return Lesson("read", found[1], "header_line", found[2])
    found = _DATES.fullmatch(reply)
    if found:
        return Lesson("read", found[1], "dayfirst", json.dumps(found[2] == "day"))
    return None


async def _tried(step: StepContext, data: Data, lesson: Lesson, seconds: float) -> Outcome:
    if lesson.kind == "column":
        lesson = replace(lesson, description=one_line(step.request, _LONGEST_DESCRIPTION))
    shown = " ".join(filter(None, (lesson.table, lesson.name)))
    return await step.act("trial", f"{shown}: {lesson.value}", partial(data.try_lesson, step, lesson, seconds))


def _as_note(step: StepContext, *findings: str) -> Outcome:
    note = Lesson("note", value=" ".join(step.request.split()))
    caveat = "A note is shown to the models, and no code enforces it."
    return Outcome(offer_of(note, *findings, caveat), question=True, lesson=note)


def _in_table_names(words: str, files: dict[str, str]) -> str:
    for file in sorted(files, key=len, reverse=True):
        words = words.replace(file, files[file])
    return words


def _most_named(tables: list[str], words: str) -> list[str]:
    """The outline's lines that share the most names with the words. Shown others, a small model takes the first."""
    said = set(_NAME.findall(words.lower()))
    counts = {}
    for line in tables:
        names = _NAME.findall(_REMARK.sub("", line))
        counts[line] = len(said.intersection(names))
    most = max(counts.values())
    return [line for line in tables if counts[line] == most]


def _grammar(tables: list[str]) -> str:
    names = [re.split(r"[ :]", line)[0] for line in tables]
    forms = [
        '"New column of " table ": " [a-z] [a-z0-9_]{0,30} " = " sql',
        '"Keep rows of " table " where " sql',
        '"Header of " table ": line " [1-9] [0-9]{0,3}',
        '"Dates of " table ": " ("day before month" | "month before day")',
        '"Note"',
    ]
    choices = " | ".join(json.dumps(name, ensure_ascii=False) for name in names)
    return f"root ::= {' | '.join(forms)}\ntable ::= {choices}\nsql ::= [^\\n;]{{1,240}}"
