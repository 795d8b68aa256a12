"""Who a message is for."""

import re
from collections.abc import Collection

from orchestrator.core.plan import PLANNER

# A decorator is followed by a bracket, a dot, or a line break and then a definition.
_TAG = re.compile(r"\s*@([^\W\d][\w-]*+)(?![ \t]*\r?\n\s*(?:@|def |async def |class ))[:,]?(?:\s+|\Z)")


def split_tag(message: str) -> tuple[str | None, str]:
    """The name after a leading @, if there is one, and the rest."""
    match = _TAG.match(message)
    return (match[1], message[match.end() :]) if match else (None, message)


def resolve(tag: str, workers: Collection[str]) -> str | None:
    return next((name for name in (*workers, PLANNER) if name.casefold() == tag.casefold()), None)
