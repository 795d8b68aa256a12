"""Keep text that starts with `=` as text in a workbook, unless the code itself spelled it as a formula.

openpyxl and XlsxWriter take every such string for a formula, so a cell of the user's data would run when opened.
"""

import ast
import contextlib
import functools
import importlib.util
import re
import sys
from collections.abc import Callable
from typing import Any

import pandas as pd

_REFERENCE = re.compile(r"(?<![\w.])\$?[A-Z]{1,3}(\$?\d+|:\$?[A-Z]{1,3})(?![\w(])")
_CALL = re.compile(r"[A-Za-z]\(|\w\[")
_QUOTED = re.compile(r'"[^"]*"')
_HOLE = re.compile(r"\{|%[sd(]")

_whole: set[str] = set()  # strings that the code spelled out
_starts: set[str] = set()  # how the strings that it builds begin
_real: set[str] = set()  # formulas that openpyxl read from a workbook, or moved
_tables_being_written: list[object] = []


def set_up() -> None:
    sys.meta_path.insert(0, _PatchOnImport())
    for name, patch in _PATCHES.items():
        if name in sys.modules:
            patch(sys.modules[name])
    to_excel = pd.core.generic.NDFrame.to_excel

    @functools.wraps(to_excel)
    def write_table(table: Any, *arguments: Any, **options: Any) -> Any:
        _tables_being_written.append(table)
        try:
            return to_excel(table, *arguments, **options)
        finally:
            _tables_being_written.pop()

    pd.core.generic.NDFrame.to_excel = write_table


def note_code(code: str) -> None:
    with contextlib.suppress(SyntaxError, ValueError):
        for parent in ast.walk(ast.parse(code)):
            is_built = isinstance(parent, ast.JoinedStr | ast.BinOp | ast.Attribute)
            for node in ast.iter_child_nodes(parent):
                if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.startswith("="):
                    _whole.add(node.value)
                    is_rule = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Mult)  # "=" * 40
                    if is_built and not is_rule:
                        _starts.add(_HOLE.split(node.value)[0])


def is_meant(text: str) -> bool:
    """Whether it is a formula. In a DataFrame, which is data, that takes a reference to a cell."""
    if text in _real and not _tables_being_written:
        return True
    is_spelled = text in _whole or any(text.startswith(start) for start in _starts if start != "=")
    bare = _QUOTED.sub("", text)
    if "=" in _starts and not re.search(r"[(|]", bare):  # f"={column}{row}*2"
        is_spelled = True
    if _REFERENCE.search(bare):
        return is_spelled
    return is_spelled and not _tables_being_written and bool(_CALL.search(bare))


def _patch_cell(module: Any) -> None:
    bind = module.Cell._bind_value

    def bind_value(cell: Any, value: Any) -> None:
        bind(cell, value)
        if cell.data_type == "f" and isinstance(cell.value, str) and not is_meant(cell.value):
            cell.data_type = "s"

    module.Cell._bind_value = bind_value


def _patch_worksheet(module: Any) -> None:
    """`write_formula` does not come this way."""
    guess = module.Worksheet._write_token_as_string

    def write_token(sheet: Any, token: str, row: int, column: int, *arguments: Any) -> Any:
        if token.startswith(("=", "{=")) and not is_meant(token):
            return sheet._write_string(row, column, *arguments)
        return guess(sheet, token, row, column, *arguments)

    module.Worksheet._write_token_as_string = write_token


def _trust(owner: Any, name: str) -> None:
    original = getattr(owner, name)

    def trusted(*arguments: Any, **options: Any) -> Any:
        formula = original(*arguments, **options)
        if isinstance(formula, str):
            _real.add(formula)
        return formula

    setattr(owner, name, trusted)


_PATCHES: dict[str, Callable[[Any], None]] = {
    "openpyxl.cell.cell": _patch_cell,
    "openpyxl.worksheet._reader": lambda module: _trust(module.WorkSheetParser, "parse_formula"),
    "openpyxl.formula.translate": lambda module: _trust(module.Translator, "translate_formula"),
    "xlsxwriter.worksheet": _patch_worksheet,
}


class _PatchOnImport:
    """Importing these libraries just to patch them would slow every kernel's start."""

    def __init__(self) -> None:
        self._waiting = dict(_PATCHES)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        patch = self._waiting.pop(name, None)
        if patch is None:
            return None
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._waiting[name] = patch
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_patch(module: Any) -> None:
                execute(module)
                patch(module)

            spec.loader.exec_module = execute_and_patch
        return spec
