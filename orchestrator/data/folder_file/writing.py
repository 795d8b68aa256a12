"""Change one thing in ORCHESTRATOR.yaml, and keep the rest as the user wrote it.

Each operation blocks, and returns the file's path. If the file has a mistake, or would have one afterwards, it raises
TeamError and writes nothing.
"""

import contextlib
import copy
import hashlib
import io
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from orchestrator.data.folder_file.entries import FORMAT, NAME, folded
from orchestrator.data.folder_file.loading import parse, text_in
from orchestrator.data.yaml_file import Loader
from orchestrator.errors import StorageError
from orchestrator.models.hub import cache_folder
from orchestrator.text import well_formed
from orchestrator.transcript.file import write_whole

_Change = Callable[[Any], None]
_LOCK_SECONDS = 30


def keep_question(workspace: Path, ask: str, sql: str) -> Path:
    """It replaces the same question, whatever its case and spacing."""

    def change(root: Any) -> None:
        questions = _list_at(root, "questions")
        same = [kept for kept in questions if folded(kept["ask"]) == folded(ask)]
        if same:
            _set(same[0], {"sql": sql})
        else:
            questions.append({"ask": _scalar(ask), "sql": _scalar(sql)})

    return _edit(workspace, change)


def set_read(workspace: Path, table: str, options: Mapping[str, Any]) -> Path:
    """The table's other options stay."""
    return _edit(workspace, lambda root: _set(_mapping_at(root, "tables", table, "read"), options))


def set_filter(workspace: Path, table: str, where: str) -> Path:
    return _edit(workspace, lambda root: _set(_mapping_at(root, "tables", table), {"where": where}))


def set_column(workspace: Path, table: str, column: str, *, sql: str, description: str | None = None) -> Path:
    """A description that is None stays as it is."""
    keys = {"sql": sql, "description": description}
    return _edit(workspace, lambda root: _set(_mapping_at(root, "tables", table, "columns", column), keys))


def _edit(workspace: Path, change: _Change) -> Path:
    path = workspace / NAME
    try:
        with _locked(workspace):
            before = text_in(workspace)
            old = parse(workspace, before)
            # The same change to plain values shows whether an alias has carried it somewhere else too.
            wanted = copy.deepcopy(old.document.data) or {"format": FORMAT}
            change(wanted)
            if wanted == old.document.data:
                return path
            after = _changed(before, change)
            new = parse(workspace, after)
            if new.document.data != wanted:
                old.fail([], "The change would alter other entries too, as through an alias. Make it by hand.")
            _replace(path, after)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror or error}. Nothing was changed.") from None
    return path


@contextlib.contextmanager
def _locked(workspace: Path) -> Iterator[None]:
    """The lock is in the cache, so that nothing else is written to the user's folder."""
    from filelock import FileLock

    name = hashlib.sha256(os.fsencode(workspace.resolve())).hexdigest()[:24]
    with FileLock(cache_folder() / "locks" / f"{name}.lock", timeout=_LOCK_SECONDS):
        yield


def _changed(text: str, change: _Change) -> str:
    from ruamel.yaml import YAML
    from ruamel.yaml.util import load_yaml_guess_indent

    newline = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n")
    if not yaml.load(text, Loader):  # a file of comments alone has no value for them to stay with
        comments = [line for line in text.splitlines() if line.lstrip().startswith("#")]
        text = "\n".join([*comments, f"format: {FORMAT}", ""])
    editor = YAML()
    editor.preserve_quotes = True
    editor.width = 1_000_000
    _, indent, offset = load_yaml_guess_indent(text)
    if offset is None:  # it has no list to go by
        editor.indent(mapping=indent or 2, sequence=4, offset=2)
    else:
        editor.indent(mapping=max(2, offset), sequence=indent, offset=offset)
    root = editor.load(text)
    change(root)
    written = io.StringIO()
    editor.dump(root, written)
    return written.getvalue().replace("\n", newline)


def _replace(path: Path, text: str) -> None:
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError("it is read-only")
    write_whole(path, text.encode())


def _mapping_at(root: Any, *names: str) -> Any:
    mapping = root
    for name in names:
        key = next((key for key in mapping if folded(str(key)) == folded(name)), name)
        if mapping.get(key) is None:
            mapping[key] = {}
        mapping = mapping[key]
    return mapping


def _list_at(root: Any, key: str) -> Any:
    if not isinstance(root.get(key), list):
        root[key] = [root[key]] if root.get(key) else []
    return root[key]


def _set(mapping: Any, values: Mapping[str, Any]) -> None:
    for key, value in values.items():
        if value is not None:
            mapping[key] = _scalar(value) if isinstance(value, str) else value


def _scalar(text: str) -> Any:
    """Quoted where the loader would take it for something else, as it does `no`."""
    from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

    text = well_formed(text).strip()
    if "\n" in text and all(line.isprintable() for line in text.split("\n")):
        return LiteralScalarString(text)
    with contextlib.suppress(yaml.YAMLError, ValueError):
        if text.isprintable() and yaml.safe_load(text) == text:
            return text
    return DoubleQuotedScalarString(text)
