"""Lay one team file over another, so that every key keeps its line and every path its meaning."""

import copy
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from orchestrator.data.yaml_file import Document, Place
from orchestrator.errors import did_you_mean
from orchestrator.team.registry import BUILT_IN

Key = tuple[str | int, ...]
Move = Callable[[str], str]

_MERGED_BY_KEY = ("workers", "models", "databases", "planner", "critic", "limits", "skills")


@dataclass(slots=True)
class Layered(Document):
    """Several files as one. A complaint points at the file that wrote the key."""

    writers: dict[Key, Document] = field(default_factory=dict)
    folders: dict[str, Path] = field(default_factory=dict)  # of the file that defined each inherited worker

    def fail(self, place: Place, problem: str) -> NoReturn:
        known = next(key for key in _prefixes(place) if key in self.writers)
        self.writers[known].fail(place, problem)


def laid_over(base: Document, base_folder: Path, own: Document, folder: Path) -> Layered:
    """`own` wins, and its nulls drop what `base` has. The paths of `base` are made to start from `folder`."""
    data = _moved(base.data, base_folder, folder)
    merged = Layered(own.name, data, writers={(): own})
    for key in data:
        merged.writers[key,] = base
    for name in data.get("workers", {}):
        merged.folders[name] = base_folder
    if isinstance(base, Layered):
        merged.folders |= base.folders
    _merge(merged, data, own, own.data, ())
    if isinstance(own, Layered):
        merged.folders |= own.folders
    return merged


def keeps_its_folder(kind: str) -> bool:
    """Only a plugin or a program knows which of its options are paths, so it is given the folder that they start at."""
    return kind == "mcp" or kind not in BUILT_IN


def _merge(merged: Layered, data: dict[str, Any], own: Document, changes: dict[str, Any], place: Key) -> None:
    for key, value in changes.items():
        here = (*place, key)
        is_merged = _is_merged_by_key(here, data.get(key), value)
        if place == ("workers",) and (not is_merged or "command" in value):
            merged.folders.pop(key, None)
        if value is None and key in data:
            del data[key]
        elif value is None and place == ("workers",):
            own.fail(here, f"The team that this one extends has no such worker.{did_you_mean(key, data)}")
        elif is_merged:
            for inherited in data[key]:
                merged.writers[*here, inherited] = merged.writers[here]
            merged.writers[here] = own
            _merge(merged, data[key], own, value, here)
        else:
            data[key] = value
            merged.writers[here] = own


def _is_merged_by_key(place: Key, old: Any, new: Any) -> bool:
    """A model is replaced whole, so that one server's key is never sent to another."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return False
    if len(place) == 1:
        return place[0] in _MERGED_BY_KEY
    is_worker = len(place) == 2 and place[0] == "workers"
    return is_worker and new.get("type", old.get("type")) == old.get("type")


def _prefixes(place: Place) -> list[Key]:
    """Longest first."""
    return [tuple(place[:depth]) for depth in range(len(place), -1, -1)]


def _moved(data: dict[str, Any], origin: Path, target: Path) -> dict[str, Any]:
    """A copy whose paths lead from `target` to the files that they named from `origin`."""
    data = copy.deepcopy(data)
    if origin == target:
        return data
    paths = _Paths(origin, target)
    _change(data, "prompts", paths.plain)
    _change(data.get("skills"), "folder", paths.plain)
    models = _mapping(data.get("models"))
    for name, entry in models.items():
        _change(models, name, paths.model)
        _change(entry, "model", paths.model)
    for options in _mapping(data.get("workers")).values():
        _move_worker(_mapping(options), paths)
    return data


def _move_worker(options: dict[str, Any], paths: "_Paths") -> None:
    _change(options, "type", paths.reference)
    if keeps_its_folder(str(options.get("type"))):
        return
    for key in ("index", "python", "writable", "plan"):
        _change(options, key, paths.plain)
    for key in ("function", "functions"):
        _change(options, key, paths.reference)
    _change(options, "team", paths.if_file)
    servers = options.get("servers")
    for server in servers if isinstance(servers, list) else ():
        _change(server, "command", paths.if_file)


def _mapping(value: Any) -> dict[str, Any]:
    """What is of the wrong shape is passed over here, and reported when the whole team is checked."""
    return value if isinstance(value, dict) else {}


def _change(holder: Any, key: str, move: Move) -> None:
    value = _mapping(holder).get(key)
    if isinstance(value, str):
        holder[key] = move(value)
    elif isinstance(value, list):
        holder[key] = [move(each) if isinstance(each, str) else each for each in value]


@dataclass(frozen=True, slots=True)
class _Paths:
    origin: Path
    target: Path

    def plain(self, path: str) -> str:
        if not path or path.startswith(("~", "{workspace}")) or os.path.isabs(path):
            return path
        moved = os.path.relpath(self.origin / path, self.target)
        return moved if os.sep in moved else os.path.join(os.curdir, moved)

    def if_file(self, word: str) -> str:
        return self.plain(word) if os.path.isfile(self.origin / word) else word

    def model(self, name: str) -> str:
        return self.if_file(name) if name.lower().endswith(".gguf") else name

    def reference(self, reference: str) -> str:
        """`file.py:name`, or `module:name` for a module beside the team file, each with or without its name."""
        source, colon, name = reference.partition(":")
        if source.endswith(".py"):
            return self.plain(source) + colon + name
        file = source.replace(".", os.sep) + ".py"
        if colon and os.path.isfile(self.origin / file):
            return self.plain(file) + colon + name
        return reference
