"""Which lines of a session's side work its later code needs. Side work is a look, or the code of an unfinished step."""

import ast
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from orchestrator.core.mentions import is_named
from orchestrator.core.state import Action
from orchestrator.core.syntax import statements_in

# A call of one of these as a statement changes nothing, where any other method might.
_ONLY_SHOW = {"head", "tail", "sample", "info", "describe", "value_counts", "unique", "nunique", "sum", "to_string"}


def needed_lines(actions: Sequence[tuple[Action, bool]]) -> list[list[ast.stmt]]:
    """For each action, its lines that the repeated ones after it rest on. Each comes with whether it is repeated."""
    needed: dict[str, set[str]] = defaultdict(set)  # by worker
    later_texts: list[str] = []
    kept = []
    for action, is_repeated in reversed(actions):
        names = needed[action.worker]
        lines = []
        if is_repeated and action.is_python:
            for statement in reversed(statements_in(action.text)):
                _go_back_over(statement, names)
        elif action.is_python:
            is_all_needed = _wrote_a_file_named_in(action, later_texts)
            for statement in reversed(_lines_that_ran(action)):
                if not _only_shows(statement) and (is_all_needed or _changed_by(statement) & names):
                    lines.append(statement)
                    _go_back_over(statement, names)
        if is_repeated or lines:
            later_texts.append(action.text)
        kept.append(lines[::-1])
    return kept[::-1]


def preceded_by(lines: Sequence[ast.stmt], code: str) -> str:
    """What the lines printed was no part of the result, and still is not."""
    texts = [ast.unparse(_silenced(line)) for line in lines]
    if any(map(_may_print, lines)):
        texts.insert(0, "import contextlib, io")
    return "\n".join([*texts, code])


def names_needed(code: str) -> set[str]:
    """Those that it uses before it has bound them."""
    needed: set[str] = set()
    bound: set[str] = set()
    for statement in statements_in(code):
        needed |= _used_by(statement) - bound
        bound |= _changed_by(statement)
    return needed


def names_bound(code: str) -> set[str]:
    bound: set[str] = set()
    for statement in statements_in(code):
        bound |= _changed_by(statement)
    return bound


def _lines_that_ran(action: Action) -> list[ast.stmt]:
    if action.outcome is None:
        return []
    statements = statements_in(action.text)
    if action.outcome.error is None:
        return statements
    failing = action.outcome.line or 0
    return [line for line in statements if (line.end_lineno or 0) < failing]


def _wrote_a_file_named_in(action: Action, texts: Sequence[str]) -> bool:
    """A query names a file without its ending."""
    written = action.outcome.artifacts if action.outcome else ()
    later = "\n".join(texts).replace(".", " ") if written else ""
    return any(is_named(PurePosixPath(name).stem, later) for name in written)


def _go_back_over(statement: ast.stmt, needed: set[str]) -> None:
    """From the names that are needed after it, to those that are needed before it."""
    needed -= _replaced_by(statement)
    needed |= _used_by(statement)


def _replaced_by(statement: ast.stmt) -> set[str]:
    """The names that it is sure to give a new value."""
    if isinstance(statement, ast.Assign):
        return set().union(*(_names(target, ast.Store) for target in statement.targets))
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name for alias in statement.names}  # `import a.b` only adds to `a`
    return set()


def _used_by(statement: ast.stmt) -> set[str]:
    used = _free_in(statement)
    for node in ast.walk(statement):
        if isinstance(node, ast.AugAssign):
            used |= _names(node.target, ast.Store)
    return used


def _free_in(node: ast.AST) -> set[str]:
    """The names that it reads, but for its own loops' variables and its functions' arguments."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    free: set[str] = set()
    for child in ast.iter_child_nodes(node):
        free |= _free_in(child)
    if isinstance(node, ast.For):
        return (free - _names(node.target, ast.Store)) | _free_in(node.iter)
    if isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
        for loop in node.generators:
            free -= _names(loop.target, ast.Store)
        return free | _free_in(node.generators[0].iter)
    if isinstance(node, ast.Lambda | ast.FunctionDef):
        arguments = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
        return (free - arguments) | _free_in(node.args)
    return free


def _changed_by(statement: ast.stmt) -> set[str]:
    """The names that it assigns, imports, defines, changes a part of, or calls a method of for its effect."""
    names = _names(statement, ast.Store)
    for node in ast.walk(statement):
        if isinstance(node, ast.alias | ast.FunctionDef | ast.ClassDef):
            names.add((getattr(node, "asname", None) or node.name).partition(".")[0])
        elif isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            names |= _names(node.value, ast.Load)
        elif isinstance(node, ast.Expr):
            method = _method_called_by(node)
            if method:
                names |= _names(method, ast.Load)
    return names


def _method_called_by(statement: ast.stmt) -> ast.Attribute | None:
    if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)):
        return None
    called = statement.value.func
    return called if isinstance(called, ast.Attribute) else None


def _only_shows(statement: ast.stmt) -> bool:
    method = _method_called_by(statement)
    return method is not None and method.attr in _ONLY_SHOW


def _may_print(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return False
    return bool({"print", "display"} & _names(statement, ast.Load))


def _silenced(statement: ast.stmt) -> ast.stmt:
    if not _may_print(statement):
        return statement
    silence = ast.parse("contextlib.redirect_stdout(io.StringIO())", mode="eval").body
    return ast.copy_location(ast.With([ast.withitem(silence, None)], [statement]), statement)


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name) and isinstance(inner.ctx, use)}
