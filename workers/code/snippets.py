"""Get a runnable program out of a model's reply."""

import ast
import re
import textwrap

from orchestrator.plugin import parse_python

_BLOCK = re.compile(r"^[ \t]*(`{3,})[ \t]*(\w*)[^\n`]*\n(.*?)(?:^[ \t]*\1|\1[ \t]*\Z)", re.DOTALL | re.MULTILINE)


def code_in(reply: str) -> str | None:
    """The reply's Python blocks, or the reply itself if it is bare code. None if it holds none, or an unclosed one."""
    blocks = _BLOCK.findall(reply)
    if _has_stray_fence(reply):
        blocks = _BLOCK.findall(re.sub(r"(?<=\S)[ \t]*(```py)", r"\n\1", reply))  # opened in mid-line
        if not blocks or reply.count("```") % 2:
            return None
    python, unlabelled = [], []
    for _, language, body in blocks:
        code = textwrap.dedent(body).strip("\n")
        if language.lower().startswith(("py", "ipython")):
            python.append(code)
        elif not language:
            unlabelled.append(code)
    chosen = python or unlabelled
    if chosen:
        return "\n".join(chosen).rstrip() or None
    if _is_program(reply):
        return reply
    return None


def commands_in(reply: str) -> str | None:
    """The reply's first shell block. None if it holds none, or an unclosed one."""
    if _has_stray_fence(reply):
        return None
    for _, language, body in _BLOCK.findall(reply):
        if language.lower() in ("bash", "sh", "shell", ""):
            return textwrap.dedent(body).strip() or None
    return None


def _has_stray_fence(reply: str) -> bool:
    return "```" in _BLOCK.sub("", reply)


def _is_program(text: str) -> bool:
    tree = parse_python(text)
    if tree is None:
        return False
    return any(isinstance(node, ast.Call | ast.Assign | ast.Import) for node in ast.walk(tree))
