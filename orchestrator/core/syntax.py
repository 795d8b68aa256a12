"""Parse Python that may be anything: a model's reply, a user's message, or someone else's transcript."""

import ast
import itertools
import warnings
from collections.abc import Mapping


def parse_python(code: str) -> ast.Module | None:
    """The parse tree, or None if the code is invalid."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def statements_in(code: str) -> list[ast.stmt]:
    """Empty if it is not valid."""
    return tree.body if (tree := parse_python(code)) else []


def replace_nodes(code: str, texts: Mapping[ast.expr | ast.stmt, str]) -> str:
    """`code` with new text for these of its nodes, which must not overlap. Its comments and layout stay."""
    data = code.encode()  # a node's columns count bytes
    starts = [0, *itertools.accumulate(map(len, data.splitlines(keepends=True)))]
    for node in sorted(texts, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        start = starts[node.lineno - 1] + node.col_offset
        end = starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        data = data[:start] + texts[node].encode() + data[end:]
    return data.decode()
