"""The marks that a model may put in a reply that gives a program or a query: a look, and what it cannot do."""

import re
import textwrap
from dataclasses import replace

from orchestrator.plugin import Outcome

LOOKS = 8  # in a step, unless the worker's `looks` says otherwise
LOOKS_OPTION = {"looks": {"type": "integer", "minimum": 0, "maximum": 50}}

_BLOCK = re.compile(r"(`{3,})([^\n`]*)\n(.*?)(?:^[ \t]*\1|\1[ \t]*\Z)", re.DOTALL | re.MULTILINE)
_CANNOT = re.compile(r"^[ \t*_]*Cannot[*_]*:[*_]*\s*(\S.*?)(?:\n[ \t]*\n|\Z)", re.DOTALL | re.MULTILINE)


def looks_in(reply: str) -> list[str]:
    """The blocks whose language is followed by the word `look`."""
    looks = []
    for _, label, body in _BLOCK.findall(reply):
        if label.lower().split()[1:] == ["look"] and body.strip():
            looks.append(textwrap.dedent(body).strip("\n").rstrip())
    return list(dict.fromkeys(looks))


def has_plain_block(reply: str) -> bool:
    return any(label.lower().split()[1:] != ["look"] for _, label, _ in _BLOCK.findall(reply))


def cannot_in(reply: str) -> str:
    """What the model says that it cannot do, and why. With no block beside it, that is the whole task."""
    found = _CANNOT.search(_BLOCK.sub("\n\n", reply))
    return " ".join(found[1].split()) if found else ""


def impossible(why: str) -> Outcome:
    return Outcome(error=f"The task cannot be done: {why}")


def half_done(outcome: Outcome, undone: str) -> Outcome:
    """The step fails, so that nothing builds on it as if it were whole, and keeps what it has to show."""
    if not undone or outcome.error or outcome.question or outcome.missing:
        return outcome
    return replace(outcome, error=f"Only part of the task was done. Not done: {undone}")
