"""Parse Python that may be anything: a model's reply, a user's message, or someone else's transcript."""

import ast
import warnings


def parse_python(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def statements_in(code: str) -> list[ast.stmt]:
    """Empty if it is not valid."""
    return tree.body if (tree := parse_python(code)) else []
