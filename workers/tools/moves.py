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
        values = [json_in(text) for text in _TAGGED.findall(reply) or [reply]]
        listed = values[0]["calls"] if isinstance(values[0].get("calls"), list) else values
        calls = [call for value in listed if (call := _in_json(value, tools))]
        if calls and len(calls) == len(listed):
            is_amid_prose = not (_TAG.search(reply) or reply.lstrip().startswith(("{", "```")))
            return reply if is_amid_prose and all(call in made for call in calls) else calls  # an answer may quote one
        if "answer" in values[0]:
            return str(values[0]["answer"])
    if _TAG.search(reply) or _is_python_call(reply, tools):
        raise BadReply('That call was not made. Write it as {"tool": name, "arguments": {...}}.')
    return reply


def _in_json(value: Any, tools: Collection[str]) -> Call | None:
    if not isinstance(value, dict):
        return None
    if "tool" in value:
        return str(value["tool"]), value.get("arguments") or {}
    value = value["function"] if isinstance(value.get("function"), dict) else value
    if str(value.get("name")) not in tools:
        return None
    arguments: Any = value.get("arguments") or value.get("parameters") or {}
    with contextlib.suppress(TypeError, ValueError):
        arguments = json.loads(arguments)
    return value["name"], arguments


def _is_python_call(reply: str, tools: Collection[str]) -> bool:
    tree = parse_python(re.sub(r"^```\w*|```$", "", reply.strip()).strip("`\n"))
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call)) if tree else ()
    return any(isinstance(call.func, ast.Name) and call.func.id in tools for call in calls)
