"""Tell whether a message holds code, from its parse tree. Naming a file, a column or a function is not code."""

import ast
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from importlib.machinery import PathFinder
from itertools import islice

from orchestrator.core.plan import Node
from orchestrator.core.syntax import statements_in
from orchestrator.engine.fenced_data import prose_in

_BLOCK = re.compile(r"(`{3,20}|~{3,20})(?:[ \t]*([\w+#-]*)[ \t]*\r?\n)?(.*?)(?:\1|\Z)", re.DOTALL)
_FENCE = re.compile(r"```.*?(```|\n)|^\s*~~~", re.DOTALL | re.MULTILINE)
_NAME_START = re.compile(r"(?<=[\s:`])(?=[^\W\d])")
_SYNTAX = re.compile(r"[(\[=;]|\bimport\b")  # no statement that acts on one line is without one of these
_BUILT_IN_EFFECTS = {"print", "exec", "eval", "compile", "__import__", "input", "open"}
_COMPOUND = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.For, ast.While, ast.With, ast.Try, ast.If)
_ONLY_IN_CODE = (ast.Subscript, ast.Lambda, ast.comprehension)
_LONGEST_LINE = 2000
_MOST_STARTS = 60


def holds_code(message: str) -> bool:
    prose = _BLOCK.sub(_without_data, message)
    if _FENCE.search(prose) or _has_acting_line(prose):
        return True
    for line in _lines(prose):
        if any(_acts(ending, alone=False, set_off=set_off) for ending, set_off in _endings(line)):
            return True
    return _is_calculation(statements_in(textwrap.dedent(prose)))


def parameter_with_code(nodes: Iterable[Node]) -> str | None:
    """Any task counts, since a model sees the tasks and results of other steps too."""
    named: set[tuple[str, str]] = set()
    for node in nodes:
        for name, value in node.params.items():
            if isinstance(value, str) and f"{{{name}}}" in node.task:
                named.add((name, value))
    for name, value in sorted(named):
        if holds_code(value):
            return name
    return None


def _without_data(block: re.Match[str]) -> str:
    label, body = (block[2] or "").lower(), textwrap.dedent(block[3])
    prose = prose_in(label, body, _has_acting_line)
    return block[0] if prose is None else f"\n{prose}\n"


def _lines(text: str) -> list[str]:
    return [line.rstrip()[:_LONGEST_LINE] for line in text.split("\n") if line.strip()]


def _has_acting_line(text: str) -> bool:
    lines = _lines(text)
    for number, line in enumerate(lines):
        if _acts(line.strip(), alone=True):
            return True
        if line.endswith(":") and _opens_acting_block(line, lines[number + 1 : number + 3]):
            return True
    return False


def _opens_acting_block(header: str, following: list[str]) -> bool:
    for line in following:
        if not line[:1].isspace():
            break
        block = f"{header.strip()}\n    {line.strip()}"
        if line.endswith(":"):
            block += " pass"
        if _acts(block, alone=True):
            return True
    return False


def _is_calculation(statements: list[ast.stmt]) -> bool:
    """A whole message of Python in which one statement uses what another assigned."""
    assigned: set[str] = set()
    for statement in statements:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        if any(name.id in assigned and isinstance(name.ctx, ast.Load) for name in names):
            return True
        assigned.update(name.id for name in names if isinstance(name.ctx, ast.Store))
    return False


def _endings(line: str) -> Iterator[tuple[str, bool]]:
    """The line from each word on, up to any backtick; and whether a colon or a backtick sets that off."""
    for start in islice(_NAME_START.finditer(line), _MOST_STARTS):
        ending = line[start.end() :].partition("`")[0].rstrip(" .?")
        if _SYNTAX.search(ending):
            set_off = line[: start.end()].rstrip().endswith((":", "`"))
            yield ending, set_off
            if ";" in ending:
                yield f"{ending.rpartition(';')[0]}; pass", set_off


def _acts(text: str, *, alone: bool, set_off: bool = False) -> bool:
    """`alone`: it is a whole line, and not the end of a sentence."""
    statements = statements_in(text)
    alone = alone or len(statements) > 1
    return any(_statement_acts(node, text, alone, set_off) for node in statements)


def _statement_acts(node: ast.stmt, text: str, alone: bool, set_off: bool) -> bool:
    if isinstance(node, ast.With | ast.If) and not alone:  # as in "tickets with status: open(new)"
        return _calls_with_effect(node, text, is_statement=False)
    if isinstance(node, _COMPOUND):
        return any(not isinstance(inner, ast.Expr) or _calls(inner, text) for inner in node.body)
    if isinstance(node, ast.ImportFrom):
        return _is_module(node.module or "")
    if isinstance(node, ast.Import):  # a sentence can end in "the average import time"
        first = node.names[0]
        return _is_module(first.name) and (alone or set_off or bool(first.asname))
    if isinstance(node, ast.AnnAssign):
        return False
    if isinstance(node, ast.Assign) and alone and _is_only_in_code(node.value):
        return True
    is_statement = alone or isinstance(node, ast.Assign | ast.AugAssign)
    return _calls_with_effect(node, text, is_statement)


def _is_only_in_code(value: ast.expr) -> bool:
    return any(isinstance(node, _ONLY_IN_CODE) for node in ast.walk(value))


def _calls_with_effect(node: ast.stmt, text: str, is_statement: bool) -> bool:
    return any(_has_effect(call, is_statement) for call in _calls(node, text))


def _has_effect(call: ast.Call, is_statement: bool) -> bool:
    if isinstance(call.func, ast.Attribute):  # in a sentence, `df.describe()` names a function
        return is_statement or bool(call.args or call.keywords)
    is_built_in = isinstance(call.func, ast.Name) and call.func.id in _BUILT_IN_EFFECTS
    return is_built_in and any(not isinstance(argument, ast.Name) for argument in call.args)


def _calls(node: ast.AST, text: str) -> list[ast.Call]:
    """Not those with a space before the bracket, as in "sales.csv (2024)"."""
    lines = text.encode(errors="replace").split(b"\n")

    def is_tight(function: ast.expr) -> bool:
        line = lines[(function.end_lineno or 1) - 1]
        after = line[function.end_col_offset :]
        return not after[:1].isspace()

    return [inner for inner in ast.walk(node) if isinstance(inner, ast.Call) and is_tight(inner.func)]


def _is_module(name: str) -> bool:
    """Looks only at what is installed, and imports nothing."""
    top = name.partition(".")[0]
    installed = [folder for folder in sys.path if folder.endswith("-packages")]
    return top in sys.stdlib_module_names or PathFinder.find_spec(top, installed) is not None
