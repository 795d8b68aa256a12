"""The values of a plan's parameters: their names, their types, and the defaults that fill the gaps."""

import datetime
import json
import math
from collections.abc import Mapping
from typing import Any

from orchestrator.core.plan import as_words
from orchestrator.errors import UsageError, did_you_mean
from orchestrator.text import one_line

Value = str | int | float | bool

RESERVED = ("input", "item", "result")


class Spelt(str):
    """A value from a command line, where a number is written just as text is."""


def name_problem(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        return f"{name!r} cannot name a parameter. Use letters, digits and _, and start with a letter."
    if name in RESERVED:
        return f"{name!r} already has a meaning in a plan. Give the parameter another name."
    return ""


def settings_in(pairs: list[str], option: str) -> dict[str, Spelt]:
    """From the NAME=VALUE of each use of a command's `option`."""
    settings = {}
    for pair in pairs:
        name, sign, value = pair.partition("=")
        if not (name and sign):
            raise UsageError(f"{option} takes NAME=VALUE, as in {option} month=2026-12, but was given {pair!r}.")
        if name in settings:
            raise UsageError(f"{option} gives {name} twice. Keep one.")
        settings[name] = Spelt(value)
    return settings


def number_or_truth(text: str) -> Value | None:
    """What `text` spells in JSON, if it is a finite number, true or false. So `007` and `no` are neither."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return None


def inferred(text: str) -> Value:
    """A number only if nothing is lost by it, so `2026.10` stays text."""
    value = number_or_truth(text)
    if value is not None and json.dumps(value) == text:
        return value
    return str(text)


def unknown(name: str, known: Mapping[str, Any]) -> str:
    hint = f" Its parameters are: {', '.join(known)}." if known else " It has none."
    return f"The plan has no parameter {name!r}.{did_you_mean(name, known) or hint}"


def like_default(name: str, given: Any, default: Value | None) -> Value:
    """`given` in the type of the default. Raises ValueError, with a message for the user."""
    if isinstance(given, datetime.date):
        given = str(given)
    is_plain = isinstance(given, str | int) or (isinstance(given, float) and math.isfinite(given))
    if not is_plain or "\0" in str(given):
        raise ValueError(f"{name} must be text, a number, true or false, but is {one_line(repr(given), 60)}.")
    if default is None:
        return inferred(given) if isinstance(given, Spelt) else given
    if isinstance(default, str):
        return str(as_words(given))
    value = number_or_truth(given) if isinstance(given, str) else given
    if value is None or isinstance(value, bool) != isinstance(default, bool):
        wanted = "true or false" if isinstance(default, bool) else "a number"
        raise ValueError(f"{name} must be {wanted}, as its default is, but is {one_line(repr(given), 60)}.")
    return value
