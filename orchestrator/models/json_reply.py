"""Find the JSON object in a model's reply. Only for replies known to be whole: repair would close a cut-off one."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from orchestrator.errors import BadReply

CUT_OFF = "The reply was cut off before its end. Send it again, shorter."

_LONGEST_REPAIRED = 20_000  # repair is slow, and a reply this long that needs it is not to be trusted
_MOST_OBJECTS = 20
_PIECE = re.compile(r'"(?:[^"\\]|\\.)*+"|</?think>|[{}]', re.DOTALL)
_OUTSIDE = re.compile(r"</?think>|\{")


def json_in(text: str, keys: Collection[str] = ()) -> dict[str, Any]:
    """Raises BadReply unless the reply, apart from its thinking, holds one object, or one with any of `keys`."""
    found: list[dict[str, Any]] = []
    for candidate in _candidates(text):
        if (value := _parse(candidate)) is not None and value not in found:
            found.append(value)
        if len(found) > _MOST_OBJECTS:
            keys = ()
            break
    found = [value for value in found if value.keys() & keys] or [value for value in found if value] or found
    if not found:
        raise BadReply("The reply holds no complete JSON object. Reply with one JSON object and nothing else.")
    if len(found) > 1:
        raise BadReply("The reply holds several JSON objects. Reply with exactly one.")
    return found[0]


def _candidates(text: str) -> Iterator[str]:
    """The balanced top-level {...} spans that come after any thinking."""
    spans: list[str] = []
    thinking, position = False, 0
    while mark := _OUTSIDE.search(text, position):
        position = mark.end()
        if mark[0] != "{":
            thinking = mark[0] == "<think>"
            if not thinking:
                spans.clear()
        elif not thinking:
            end = _end_of_object(text, mark.start())
            if end is None:
                # Unclosed. What is nested inside it is no reply, unless all of this was thinking.
                position = text.find("</think>", position)
                if position < 0:
                    break
            else:
                spans.append(text[mark.start() : end])
                position = end
    yield from spans


def _end_of_object(text: str, start: int) -> int | None:
    depth = 0
    for piece in _PIECE.finditer(text, start):
        if piece[0] == "</think>":
            return None
        depth += {"{": 1, "}": -1}.get(piece[0], 0)
        if depth == 0:
            return piece.end()
    return None


def _parse(text: str) -> dict[str, Any] | None:
    try:
        try:
            value = json.loads(text, strict=False)
        except ValueError:
            if len(text) > _LONGEST_REPAIRED or not re.match(r"""\{\s*(//.*\s*)?["']?\w+["']?\s*:""", text):
                return None  # braces in prose
            import json_repair

            value = json_repair.loads(text, skip_json_loads=True)
    except (RecursionError, ValueError):
        return None
    return value if isinstance(value, dict) else None
