"""Which of the user's files each variable was made from, so that a change to one does not go unnoticed."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

from orchestrator.core.syntax import statements_in
from orchestrator.sandbox.copies import stamp_of
from orchestrator.sandbox.listing import Listing

Origins = dict[str, dict[str, str]]  # by variable, the stamp that each of its files had when it was read


class Names(ast.NodeVisitor):
    """The variables that some code sets, and those that it takes over from earlier code."""

    def __init__(self, code: str) -> None:
        self.assigned: set[str] = set()
        self.inherited: set[str] = set()
        self.texts: set[str] = set()  # its strings, some of which name files
        for statement in statements_in(code):
            self.visit(statement)

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):
            self.assigned.add(node.id)
        elif isinstance(node.ctx, ast.Load) and node.id not in self.assigned:
            self.inherited.add(node.id)

    def visit_Constant(self, node: ast.Constant) -> None:
        if isinstance(node.value, str):
            self.texts.add(node.value)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name) and node.target.id not in self.assigned:
            self.inherited.add(node.target.id)
        self.generic_visit(node)

    def generic_visit(self, node: ast.AST) -> None:
        """In the order of running: a value before the name that it is given, a loop's head before its body."""
        first = ("generators", "iter", "value")
        if isinstance(node, ast.DictComp):
            first = ("generators", "key", "value")
        for field in sorted(node._fields, key=lambda name: first.index(name) if name in first else len(first)):
            value = getattr(node, field, None)
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    self.visit(child)


def after_cell(
    before: Mapping[str, Any], after: Mapping[str, Any], code: str, read: Mapping[str, str], *, has_failed: bool
) -> Origins:
    """From the manifests of the variables around a cell. All that it sets is taken to rest on all that it used."""
    earlier: Origins = before.get("origins", {})
    names = Names(code)
    used = dict(read)
    for name in sorted(names.inherited):
        for file, stamp in earlier.get(name, {}).items():
            if used.get(file) == read.get(file):  # an older stamp wins over today's
                used[file] = stamp
    old = before.get("saved", {})
    touched = {part.partition("/")[0] for part, digest in after["saved"].items() if old.get(part) != digest}
    if not has_failed:  # otherwise an assignment may not have been reached
        touched |= names.assigned
    origins = {}
    for name in (*after["saved"], *after["aliases"], *after["lost"]):
        files = earlier.get(name, {})
        if name in touched and name in names.assigned:
            files = used
        elif name in touched and (name in names.inherited or name not in old):
            files = used | files
        if files and "/" not in name:
            origins[name] = files
    return origins


def used_by(code: str, changed: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """The part of what `outdated` gives that the code takes over."""
    inherited = Names(code).inherited
    used = {file: sorted(inherited.intersection(names)) for file, names in changed.items()}
    return {file: names for file, names in used.items() if names}


def stamp_in(listing: Listing, name: str, since: int | None = None) -> str:
    """A file gives another table too when the rules for it change."""
    return stamp_of(listing.root / name, since) + listing.rules_mark(name)


def outdated(manifest: Mapping[str, Any], listing: Listing) -> dict[str, list[str]]:
    """The files that have changed, each with the variables that were made from it before."""
    origins: Origins = manifest.get("origins", {})
    stamps: dict[str, str] = {}
    changed: dict[str, list[str]] = {}
    for name, files in origins.items():
        for file, stamp in files.items():
            if file not in stamps:
                stamps[file] = stamp_in(listing, file)
            if stamps[file] != stamp:
                changed.setdefault(file, []).append(name)
    return changed
