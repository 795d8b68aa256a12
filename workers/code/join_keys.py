"""Notice a join whose key is a guess. A small model picks a column and says nothing."""

import ast
from collections.abc import Sequence
from typing import Any

from orchestrator.plugin import is_named, parse_python


def undecided_keys(code: str, tables: Sequence[dict[str, Any]], request: str) -> list[str]:
    """If `code` merges two tables, and several of their columns could be the key: those, unless the user named one."""
    tree = parse_python(code)
    merges = tree and any(isinstance(node, ast.Attribute) and node.attr == "merge" for node in ast.walk(tree))
    if len(tables) != 2 or not merges:
        return []
    left, right = ({column["name"]: column for column in table["columns"]} for table in tables)
    shared = [name for name in left if name in right and left[name]["type"] != "float"]
    keys = [name for name in shared if left[name].get("is_unique") or right[name].get("is_unique")]
    return keys if len(keys) > 1 and not any(is_named(name, request) for name in keys) else []
