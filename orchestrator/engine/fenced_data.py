"""Tell a fenced block of data from one of code. A label can be wrong, so the content comes first."""

import ast
import csv
import json
import re
import tomllib
from collections.abc import Callable

from orchestrator.core.syntax import statements_in

_DATA_LABELS = {"csv", "tsv", "psv", "json", "jsonl", "ndjson", "yaml", "yml", "xml", "ini", "toml"}
_DATA_LABELS |= {"text", "txt", "plain", "plaintext", "log", "data", "table", "md", "markdown"}
_NUMBER = re.compile(r"[-+$€£]?\d[\d.,:/-]*%?")
_VALUE = re.compile(r"\w[\w.@:/+-]*|[-+$€£]?\d[\d.,]*%?")


def prose_in(label: str, body: str, acts: Callable[[str], bool]) -> str | None:
    """What of a block of data is still to be judged as a message is, or None if the block is code.

    JSON and a table leave nothing. `acts` tells whether a text has a line of Python that acts.
    """
    lines = [line for line in body.splitlines() if line.strip()]
    if _parses(json.loads, body) or all(_parses(json.loads, line) for line in lines):
        return ""
    if label in ("toml", "ini") and _parses(tomllib.loads, body):
        return ""
    if acts(body) or any(map(_is_program, statements_in(body))):
        return None
    cells = _cells(lines)
    if label and label not in _DATA_LABELS:
        return "" if any(_NUMBER.fullmatch(cell.strip()) for cell in cells) else None
    if cells:
        return ""
    is_column = len(lines) > 1 and all(_VALUE.fullmatch(line.strip()) for line in lines)
    is_markup = body.strip().startswith("<") and body.strip().endswith(">")
    return body if label or is_column or is_markup or _is_yaml(body) else None


def _parses(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text)
    except (ValueError, RecursionError):
        return False
    return True


def _is_program(statement: ast.stmt) -> bool:
    """Rows and `key: value` lines often parse as Python too, but as values that nothing is done with."""
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Call)
    if isinstance(statement, ast.AnnAssign):
        return statement.value is not None
    return True


def _cells(lines: list[str]) -> list[str]:
    """Those of a table with as many in each row, or none."""
    if len(lines) < 2:
        return []
    readings = [[re.split(r" {2,}", line.strip()) for line in lines]]
    for separator in ",;\t|":
        if separator == "|" and not any(map(_NUMBER.fullmatch, re.split(r"\s*\|\s*", "|".join(lines)))):
            continue  # without figures, it may be a shell's pipes
        try:
            readings.append(list(csv.reader(lines, delimiter=separator)))
        except csv.Error:
            continue
    for rows in readings:
        has_heading = sum(bool(cell.strip()) for cell in rows[0]) > 1
        if has_heading and all(len(row) == len(rows[0]) for row in rows):
            return [cell for row in rows for cell in row]
    return []


def _is_yaml(body: str) -> bool:
    import yaml

    try:
        return isinstance(yaml.compose(body, yaml.SafeLoader), yaml.CollectionNode)
    except (yaml.YAMLError, RecursionError):
        return False
