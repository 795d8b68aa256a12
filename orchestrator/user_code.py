"""Tell whether a message holds code, as opposed to naming a column or a function."""

import ast
import re
import sys
import textwrap
from collections.abc import Iterator
from itertools import takewhile

from orchestrator.syntax import statements_in

_FENCE = re.compile(r"```.*?(```|\n)|^\s*~~~", re.DOTALL | re.MULTILINE)
_SHELL = re.compile(
    r"(^|[:;`&$!]|\b(?:run|execute)\b)[ \t]*"
    r"(sudo \w|rm -\w|chmod [-+\d]|(curl|wget) (-\w|http)|(ba)?sh -c|python3? -c)",
    re.IGNORECASE | re.MULTILINE,
)
_STARTS = re.compile(r"[:`]\s*|\b(?:run|execute|eval|evaluate)\s+(?:this\s+)?|(?=\b(?:import|from)\s)", re.IGNORECASE)
_LIBRARIES = {"matplotlib", "numpy", "openpyxl", "pandas", "requests", "scipy", "seaborn", "sklearn"}
_ALSO_WORDS = {"calendar", "code", "csv", "email", "html", "json", "numbers", "profile", "statistics", "this", "xml"}
_ACTING = {"print", "open", "exec", "eval", "compile", "__import__", "input"}
_SYSTEM = {"os", "subprocess", "shutil", "sys", "socket", "requests", "pathlib"}
_COMPOUND = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.For, ast.While, ast.With, ast.Try, ast.If)
_ONLY_IN_CODE = (ast.Subscript, ast.Lambda, ast.comprehension)
_LONGEST_LINE = 2000


def holds_code(message: str) -> bool:
    if _FENCE.search(message) or _SHELL.search(message):
        return True
    lines = [line.rstrip()[:_LONGEST_LINE] for line in message.split("\n") if line.strip()]
    for number, line in enumerate(lines):
        is_header = line.endswith(":")
        body = takewhile(lambda inner: inner[:1].isspace(), lines[number + 1 : number + 3]) if is_header else ()
        blocks = (f"{line.strip()}\n    {inner.strip()}{' pass' * inner.endswith(':')}" for inner in body)
        if any(_is_program(text, alone=True) for text in (line, *blocks)):
            return True
        if any(_is_program(part, alone=False) for part in _tails(line)):
            return True
    return _is_calculation(_statements(message))


def _is_calculation(statements: list[ast.stmt]) -> bool:
    """A whole message of Python in which one statement uses what another assigned."""
    assigned: set[str] = set()
    for statement in statements:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        if any(name.id in assigned and isinstance(name.ctx, ast.Load) for name in names):
            return True
        assigned.update(name.id for name in names if isinstance(name.ctx, ast.Store))
    return False


def _statements(text: str) -> list[ast.stmt]:
    return statements_in(textwrap.dedent(text))


def _tails(line: str) -> Iterator[str]:
    """The places inside a sentence where code would start."""
    for start, _ in zip(_STARTS.finditer(line), range(20), strict=False):
        tail = line[start.end() :].partition("`")[0].rstrip(" .?")
        yield tail
        if ";" in tail:
            yield f"{tail.rpartition(';')[0]}; pass"


def _is_program(text: str, *, alone: bool) -> bool:
    statements = _statements(text)
    several = len(statements) > 1
    return any(_is_statement(statement, alone=alone, among_others=several) for statement in statements)


def _is_statement(node: ast.stmt, *, alone: bool, among_others: bool) -> bool:
    if isinstance(node, _COMPOUND):
        return any(not isinstance(inner, ast.Expr) or _calls(inner) for inner in node.body)
    if isinstance(node, ast.Import | ast.ImportFrom):
        module = (node.module or "" if isinstance(node, ast.ImportFrom) else node.names[0].name).split(".")
        known = module[0] in sys.stdlib_module_names or module[0] in _LIBRARIES
        return known and (among_others or not (module[-1] in _ALSO_WORDS and isinstance(node, ast.Import)))
    if not isinstance(node, ast.Expr | ast.Assign | ast.AugAssign):
        return False
    if (
        alone
        and isinstance(node, ast.Assign)
        and any(isinstance(inner, _ONLY_IN_CODE) for inner in ast.walk(node.value))
    ):
        return True
    for call in _calls(node):
        root = call.func
        while isinstance(root, ast.Attribute):
            root = root.value
        name = root.id if isinstance(root, ast.Name) else ""
        is_method = isinstance(call.func, ast.Attribute)
        if call.args and name in (_SYSTEM if is_method else _ACTING):
            return True
        # In a sentence, `df.describe()` names a function. On its own line, or assigned, it is a statement.
        if is_method and (alone or among_others or not isinstance(node, ast.Expr)):
            return True
    return False


def _calls(node: ast.AST) -> list[ast.Call]:
    return [inner for inner in ast.walk(node) if isinstance(inner, ast.Call)]
