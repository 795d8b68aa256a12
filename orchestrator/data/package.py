"""The readers as a package: for the sandbox, and for a script that must run without Orchestrator."""

import functools
import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from orchestrator.core.events.table_rule import TableRule
from orchestrator.data.readers.withholding import RULES_FILE, Rules
from orchestrator.sandbox.listing import FOLDER_FILE, Listing
from orchestrator.sandbox.package import Package

_READERS = Path(__file__).parent / "readers"
_NOT_FOR_SCRIPTS = ("comparing.py", "for_code.py", "peek.py", "profile.py", "sealing.py", "serve.py", "summary.py")


def rules_for(listing: Listing) -> Rules:
    read = [asdict(reading) for reading in listing.read]
    tables = [vars_of(rule) for rule in listing.tables if rule.places and rule.bears_on_reading]
    return Rules(str(listing.root), listing.unhide, read=read, tables=tables)


def kept_from_models(listing: Listing, files: Iterable[str]) -> dict[str, str]:
    """Of these paths, those that the workspace's ORCHESTRATOR.yaml keeps back, each with why."""
    rules, root = rules_for(listing), listing.root.resolve()
    kept_back = {}
    for file in files:
        path = Path(file).resolve()
        if path.is_relative_to(root) and listing.hides(path.relative_to(root).as_posix()):
            kept_back[file] = f"{root / FOLDER_FILE} hides it"
        elif rules.private_of(path):
            kept_back[file] = f"{root / FOLDER_FILE} gives it private columns"
    return kept_back


def vars_of(rule: TableRule) -> dict[str, Any]:
    """Without the deep copy that `asdict` makes, which is slow for a table of many files."""
    return {each.name: getattr(rule, each.name) for each in fields(rule)}


def readers_for(listing: Listing) -> Package:
    """With what they must keep back of this workspace, and how they must read it."""
    rules = rules_for(listing)
    if listing.sealed is not None:
        rules.sealed = {os.path.realpath(listing.root / name): str(place) for name, place in listing.sealed.items()}
        # Stand-ins have the rules in them already, and a rule's SQL may name a private value.
        private = {place for rule in listing.tables if rule.private for place in rule.places}
        rules.tables = [rule | {"places": sorted(set(rule["places"]) - private)} for rule in rules.tables]
        rules.tables = [rule for rule in rules.tables if rule["places"]]
    return Package(_READERS, {RULES_FILE: json.dumps(asdict(rules))})


def sources_for_scripts() -> dict[str, str]:
    """The source of `read_table`, `read_text` and `sql`, by each module's path in the package."""
    sources = {}
    for path in sorted(_READERS.rglob("*.py")):
        name = path.relative_to(_READERS).as_posix()
        if name not in _NOT_FOR_SCRIPTS:
            sources[name] = path.read_text("utf-8")
    return sources


@functools.cache
def reader_digest() -> bytes:
    """What was read is kept under this, so that a change to a reader has it read again."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_READERS.rglob("*.py")))).digest()
