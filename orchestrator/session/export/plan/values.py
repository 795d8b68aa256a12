"""Make a parameter of a value throughout a plan, and find the dates that stay fixed."""

import builtins
import calendar
import keyword
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from orchestrator.core.plan import as_words
from orchestrator.engine.plan_file.parameters import Value, inferred, like_default, name_problem
from orchestrator.errors import UsageError
from orchestrator.session.export.plan.replacing import Parameter, in_words, literals_of, with_parameter
from orchestrator.session.export.plan.steps import Draft
from orchestrator.session.needed import names_bound, names_needed
from orchestrator.text import one_line

_MOST_LISTED = 30
_CALCULATING = ("sql", "python", "bash")
_MONTHS = "|".join(calendar.month_name[1:])
_DATE = re.compile(rf"(?<![\d.])(?:19|20)\d\d(?:[-_/]\d\d?){{0,2}}(?!\d)|\b(?:{_MONTHS})\b(?: \d{{4}})?")


def parameterise(drafts: list[Draft], name: str, value: Any, defaults: Mapping[str, Any]) -> Value:
    """Changes the drafts, and returns the parameter's default. Raises UsageError if the value is nowhere."""
    literals: list[Value] = []
    for draft in drafts:
        literals += literals_of(draft.language, draft.step.run or "")
    parameter = _parameter(name, value, literals)
    is_known = name in defaults
    if is_known and as_words(defaults[name]) != parameter.spelling:
        raise UsageError(f"This session ran a plan in which {name} was {defaults[name]!r}. Choose another name.")

    before = [draft.step for draft in drafts]
    for draft in drafts:
        run = draft.step.run and with_parameter(draft.language, draft.step.run, parameter)
        draft.step = replace(draft.step, task=in_words(draft.step.task, parameter), run=run)
    if is_known:
        return like_default(name, value, defaults[name])

    changed = [(old, draft) for old, draft in zip(before, drafts, strict=True) if old != draft.step]
    calculating = [(old, draft) for old, draft in changed if draft.language in _CALCULATING]
    reached = [draft for old, draft in calculating if old.run != draft.step.run]
    # A title or a task that followed the parameter while the figures did not would pass old figures off as new.
    is_left_behind = calculating or any(parameter.spelling in str(each) for each in literals)
    if not changed or (is_left_behind and not reached):
        raise UsageError(_not_found(parameter, literals))
    if any(draft.language == "python" for draft in reached):
        _check_variable(name, [step.run or "" for step in before], drafts)
    _note_what_stays(drafts, [draft for _, draft in calculating if draft not in reached], parameter)
    return parameter.default


def fixed_dates(draft: Draft) -> list[str]:
    """In what decides its result. The task of a step with `run` is only its label."""
    return list(dict.fromkeys(_DATE.findall(draft.step.run or draft.step.task)))


def _parameter(name: str, value: Any, literals: list[Value]) -> Parameter:
    problem = name_problem(name)
    if problem:
        raise UsageError(problem)
    try:
        spelling = as_words(like_default(name, value, ""))
    except ValueError as error:
        raise UsageError(str(error)) from None
    if not spelling.strip():
        raise UsageError(f"Give the value that {name} is to replace, as in {name}=2026-11.")
    number = inferred(spelling)
    is_number = type(number) in (int, float) and number in literals
    return Parameter(name, spelling, number if is_number else spelling)


def _not_found(parameter: Parameter, literals: list[Value]) -> str:
    problem = f"No literal in the session's queries or code equals {parameter.spelling!r}."
    nearest_first = sorted(literals, key=lambda each: (parameter.spelling not in str(each), not isinstance(each, str)))
    listed = list(dict.fromkeys(one_line(repr(each), 60) for each in nearest_first))
    if not listed:
        return f"{problem} They hold none. Ask the question with the value in it, and export that."
    more = ", and more" if len(listed) > _MOST_LISTED else ""
    return f"{problem} The literals are: {', '.join(listed[:_MOST_LISTED])}{more}. Give one of those."


def _check_variable(name: str, earlier: list[str], drafts: list[Draft]) -> None:
    """The kernel is shared, so the name must be free in every step's code."""
    is_taken = keyword.iskeyword(name) or hasattr(builtins, name)
    was_bound = any(name in names_bound(code) for code in earlier)
    for code, draft in zip(earlier, drafts, strict=True):
        if draft.language != "python":
            continue
        is_provided = name in names_needed(code) and not was_bound
        is_taken = is_taken or is_provided or name in names_bound(draft.step.run or "")
    if is_taken:
        raise UsageError(f"In the session's code, {name} already means something else. Choose another name.")


def _note_what_stays(drafts: list[Draft], relabelled: list[Draft], parameter: Parameter) -> None:
    for draft in drafts:
        if not isinstance(parameter.default, str) and draft not in relabelled:
            continue
        if draft.language in _CALCULATING and parameter.spelling in (draft.step.run or ""):
            draft.notes.append(f"still holds {parameter.spelling}, inside a longer text or name. Edit that by hand.")
        elif draft in relabelled:
            draft.notes.append(f"names {parameter.spelling} in its task, but its `run` does not use {parameter.name}.")
