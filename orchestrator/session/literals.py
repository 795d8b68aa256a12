"""The values that are spelt out in recorded code, a query or a call's arguments."""

import ast
import builtins
import json
import re
from dataclasses import dataclass, field
from typing import Any

from orchestrator.core.syntax import statements_in
from orchestrator.session.needed import names_needed
from orchestrator.session.recipe import RecordedAction

_NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?:[eE][-+]?\d{1,2})?")
_QUOTED = re.compile(r"'((?:[^']|'')*)'")
_OPERAND = re.compile(r"(?:[=<>*/+(-]|\b(?:between|and|select)\b)\s*(\d+(?:\.\d+)?)", re.IGNORECASE)
_CALCULATIONS = (ast.BinOp, ast.Compare, ast.Assign, ast.AugAssign, ast.List, ast.Dict, ast.Expr)


@dataclass(slots=True)
class Literals:
    texts: set[str] = field(default_factory=set)
    numbers: set[float] = field(default_factory=set)  # without their signs, and with those inside the texts
    operands: set[float] = field(default_factory=set)  # the numbers that are calculated with, unlike a chart's size
    is_constant: bool = False  # it reads no variable and no file, so these are all that it knows


def numbers_in(text: str) -> set[float]:
    """Both readings of `1,204`, which may be one number or two."""
    found = set()
    for spelling in _NUMBER.findall(text):
        found.add(float(spelling.replace(",", "")))
        found.update(float(part) for part in spelling.split(","))
    return found


def literals_in(action: RecordedAction) -> Literals:
    found = Literals()
    if action.kind == "python":
        _add_python(found, action.text)
    elif action.kind == "call":
        found.is_constant = True
        _add_json(found, _arguments(action.text))
    elif action.kind == "chart":  # its columns are checked against today's table, so only its title can be stale
        found.texts.add(json.loads(action.text).get("title", ""))
    elif action.kind in ("sql", "bash"):
        found.texts = {text.replace("''", "'") for text in _QUOTED.findall(action.text)}
        found.operands = {float(number) for number in _OPERAND.findall(action.text)}
        found.numbers = numbers_in(action.text)
        if action.kind == "bash":  # where a value needs no quotes
            found.texts.update(re.findall(r"(?<![\w-])[^\W\d]\w+", action.text))
    else:
        found.texts.add(action.text)
        found.operands = numbers_in(action.text)
    for text in found.texts:
        found.numbers |= numbers_in(text)
    found.numbers |= found.operands
    return found


def _add_python(found: Literals, code: str) -> None:
    statements = statements_in(code)
    nodes = [node for statement in statements for node in ast.walk(statement)]
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            found.texts.add(node.value)
        found.numbers |= _number_at(node)
        if isinstance(node, _CALCULATIONS):
            for child in ast.iter_child_nodes(node):
                found.operands |= _number_at(child)
    needed = names_needed(code)
    has_import = any(isinstance(node, ast.alias) for node in nodes)
    found.is_constant = needed <= set(dir(builtins)) - {"open"} and not has_import
    if found.is_constant:
        found.operands |= found.numbers


def _number_at(node: ast.AST) -> set[float]:
    if isinstance(node, ast.UnaryOp):
        return _number_at(node.operand)
    return _as_number(node.value) if isinstance(node, ast.Constant) else set()


def _as_number(value: object) -> set[float]:
    if isinstance(value, bool) or not isinstance(value, int | float) or abs(value) > 1e300:
        return set()
    return {abs(float(value))}


def _arguments(call: str) -> Any:
    try:
        return json.loads(call.partition(" ")[2])
    except ValueError:
        return call


def _add_json(found: Literals, value: Any) -> None:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for element in value:
            _add_json(found, element)
    elif isinstance(value, str):
        found.texts.add(value)
    elif isinstance(value, bool):
        found.texts.add(json.dumps(value))
    else:
        found.operands |= _as_number(value)
