"""Read an agent's reply. A server that misses a model's tool calls passes them on as text, in that model's own form."""

import ast
import contextlib
import json
import re
from collections.abc import Collection, Sequence
from typing import Any

from orchestrator.plugin import BadReply, json_in, parse_python

Call = tuple[str, Any]

_TAG = re.compile(r"<\|?(?:tool_call|function_call|python_tag)|<function=|\[TOOL_CALLS\]")
_TAGGED = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)


def read_move(reply: str, tools: Collection[str], made: Sequence[Call] = ()) -> str | list[Call]:
    """The answer, or the calls. Raises BadReply for a call that cannot be read."""
    with contextlib.suppress(BadReply):
        texts = _TAGGED.findall(reply) or [reply]
        values = [json_in(text) for text in texts]
        calls = _calls_in(values, tools)
        if calls and _only_quotes(reply, calls, made):
            return reply
        if calls:
            return calls
        if "answer" in values[0]:
            return str(values[0]["answer"])
    if _TAG.search(reply) or _is_python_call(reply, tools):
        raise BadReply('That call was not made. Write it as {"tool": name, "arguments": {...}}.')
    return reply


def _calls_in(values: list[Any], tools: Collection[str]) -> list[Call]:
    """Empty unless every one of them is a call."""
    if isinstance(values[0].get("calls"), list):
        values = values[0]["calls"]
    calls = []
    for value in values:
        call = _in_json(value, tools)
        if call is None:
            return []
        calls.append(call)
    return calls


def _only_quotes(reply: str, calls: Sequence[Call], made: Sequence[Call]) -> bool:
    """An answer may quote, amid its prose, calls that were already made."""
    if _TAG.search(reply) or reply.lstrip().startswith(("{", "```")):
        return False
    return all(call in made for call in calls)


def _in_json(value: Any, tools: Collection[str]) -> Call | None:
    if not isinstance(value, dict):
        return None
    if "tool" in value:
        return str(value["tool"]), value.get("arguments") or {}
    if isinstance(value.get("function"), dict):
        value = value["function"]
    if str(value.get("name")) not in tools:
        return None
    arguments: Any = value.get("arguments") or value.get("parameters") or {}
    with contextlib.suppress(TypeError, ValueError):
        arguments = json.loads(arguments)
    return value["name"], arguments


def _is_python_call(reply: str, tools: Collection[str]) -> bool:
    unfenced = re.sub(r"^```\w*|```$", "", reply.strip()).strip("`\n")
    tree = parse_python(unfenced)
    if tree is None:
        return False
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in tools:
            return True
    return False
