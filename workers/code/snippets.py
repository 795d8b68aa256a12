"""Get a runnable program out of a model's reply."""

import ast
import re
import textwrap

from orchestrator.plugin import parse_python

_BLOCK = re.compile(r"^[ \t]*(`{3,})[ \t]*(\w*)[^\n`]*\n(.*?)(?:^[ \t]*\1|\1[ \t]*\Z)", re.DOTALL | re.MULTILINE)


def code_in(reply: str) -> str | None:
    """The reply's Python blocks, or the reply itself if it is bare code. None if it holds none, or an unclosed one."""
    blocks = _BLOCK.findall(reply)
    if "```" in _BLOCK.sub("", reply):
        blocks = _BLOCK.findall(re.sub(r"(?<=\S)[ \t]*(```py)", r"\n\1", reply))  # opened in mid-line
        if not blocks or reply.count("```") % 2:
            return None
    python = [body for _, language, body in blocks if language.lower().startswith(("py", "ipython"))]
    chosen = python or [body for _, language, body in blocks if not language]
    if chosen:
        return "\n".join(textwrap.dedent(body).strip("\n") for body in chosen).rstrip() or None
    tree = parse_python(reply)
    is_program = tree and any(isinstance(node, ast.Call | ast.Assign | ast.Import) for node in ast.walk(tree))
    return reply if is_program else None


def commands_in(reply: str) -> str | None:
    blocks = [body for _, language, body in _BLOCK.findall(reply) if language.lower() in ("bash", "sh", "shell", "")]
    return textwrap.dedent(blocks[0]).strip() or None if blocks and "```" not in _BLOCK.sub("", reply) else None
