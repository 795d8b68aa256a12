"""Read ORCHESTRATOR.yaml, and find every mistake that shows without a look at the workspace's tables."""

import codecs
import re
from pathlib import Path, PureWindowsPath
from typing import Any

from orchestrator.data import yaml_file
from orchestrator.data.folder_file.commas import with_quotes
from orchestrator.data.folder_file.entries import (
    FORMAT,
    NAME,
    ColumnEntry,
    FolderFile,
    JoinEntry,
    KeptQuestion,
    TableEntry,
    folded,
)
from orchestrator.data.yaml_file import Document, Place

_KIND = "folder file"


def _mapping(required: tuple[str, ...] = (), **properties: Any) -> dict[str, Any]:
    types = "object" if required else ["object", "null"]
    return {"type": types, "properties": properties, "required": list(required), "additionalProperties": False}


def _named(value: dict[str, Any]) -> dict[str, Any]:
    return {"type": ["object", "null"], "additionalProperties": value}


_TEXT = {"type": "string"}
_FILLED = {"type": "string", "minLength": 1}
_FLAG = {"type": "boolean"}
_TEXTS = {"type": ["array", "string", "null"], "items": _FILLED}
READ_OPTIONS = _mapping(
    sheet=_FILLED,
    header_line={"type": "integer", "minimum": 0},
    decimal={"enum": [".", ","]},
    dayfirst=_FLAG,
    encoding=_FILLED,
    keep_totals=_FLAG,
    latest_year={"type": "integer", "minimum": 100, "maximum": 9999},
    fill_merged=_FLAG,
    keep_hidden=_FLAG,
)
_COLUMN = _mapping(description=_TEXT, sql=_FILLED, private=_FLAG)
_TABLE = _mapping(files=_TEXTS, read=READ_OPTIONS, description=_TEXT, where=_FILLED, columns=_named(_COLUMN))
_SCHEMA = _mapping(
    format={"type": "integer", "minimum": 1},
    tables=_named(_TABLE),
    joins=_TEXTS,
    hide=_TEXTS,
    questions={"type": ["array", "null"], "items": _mapping(("ask", "sql"), ask=_FILLED, sql=_FILLED)},
)
_END = r'\s*([^="]+|"[^"]+")\.("[^"]+"|[^.="]+?)\s*'
_JOIN = re.compile(f"{_END}={_END}")


def load(workspace: Path) -> FolderFile:
    """Raises TeamError, with the file and the line."""
    text = text_in(workspace)
    return parse(workspace, text) if text else FolderFile(document=Document(str(workspace / NAME)))


def text_in(workspace: Path) -> str:
    """It is empty if there is no file."""
    path = workspace / NAME
    if path.is_symlink():
        Document(str(path)).fail([], "It is a link, which is not followed. Put the file itself here.")
    if not path.exists():
        return ""
    if not path.is_file():
        Document(str(path)).fail([], "It is not a file. Move it away.")
    return with_quotes(yaml_file.text_in(path, _KIND), [*_TABLE["properties"], *_COLUMN["properties"]])


def parse(workspace: Path, text: str) -> FolderFile:
    document = yaml_file.parse(str(workspace / NAME), text, _KIND)
    _check_format(document)
    document.check([], document.data, _SCHEMA)
    data = document.data or {}
    tables = data.get("tables") or {}
    _check_distinct(document, ["tables"], tables)
    joins = _as_list(data.get("joins"))
    return FolderFile(
        tables=tuple(_table(document, name, given or {}) for name, given in tables.items()),
        joins=tuple(_join(document, index, text) for index, text in enumerate(joins)),
        hide=_patterns(document, ["hide"], data.get("hide")),
        questions=_questions(document, data.get("questions") or []),
        document=document,
    )


def join_in(text: str) -> JoinEntry | None:
    match = _JOIN.fullmatch(text)
    return JoinEntry(*(name.strip().strip('"') for name in match.groups())) if match else None


def _check_format(document: Document) -> None:
    """First, since a later format has keys that are unknown here."""
    version = document.data.get("format") if isinstance(document.data, dict) else None
    if isinstance(version, int) and version > FORMAT:
        document.fail(
            ["format"], f"The file has format {version}, and this release reads {FORMAT}. Upgrade Orchestrator."
        )


def _table(document: Document, name: str, given: dict[str, Any]) -> TableEntry:
    place = ["tables", name]
    read = given.get("read") or {}
    if "encoding" in read:
        _check_encoding(document, [*place, "read", "encoding"], read["encoding"])
    columns = given.get("columns") or {}
    _check_distinct(document, [*place, "columns"], columns)
    return TableEntry(
        name=name,
        files=_patterns(document, [*place, "files"], given.get("files")),
        read=read,
        description=given.get("description", "").strip(),
        where=given.get("where", "").strip(),
        columns=tuple(ColumnEntry(column, **(keys or {})) for column, keys in columns.items()),
    )


def _check_encoding(document: Document, place: Place, name: str) -> None:
    try:
        "".encode(codecs.lookup(name).name)
    except (LookupError, ValueError):
        document.fail(place, f"{name!r} is not an encoding. Give one such as utf-8, cp1252 or shift_jis.")


def _check_distinct(document: Document, place: Place, names: dict[str, Any]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if not name.strip():
            document.fail([*place, name], "The name is empty. Give one.")
        first = seen.setdefault(folded(name), name)
        if first != name:
            document.fail([*place, name], f"This is {first!r} again, as case does not count. Merge the two.")


def _patterns(document: Document, place: Place, given: str | list[str] | None) -> tuple[str, ...]:
    patterns = []
    for index, pattern in enumerate(_as_list(given)):
        path = PureWindowsPath(pattern)  # it knows both kinds of slash
        if not path.parts or path.anchor or ".." in path.parts or pattern.startswith("~/") or "://" in pattern:
            document.fail([*place, index], f"{pattern!r} names nothing inside the workspace. Give a path from there.")
        patterns.append(path.as_posix())
    return tuple(patterns)


def _join(document: Document, index: int, text: str) -> JoinEntry:
    join = join_in(text)
    if join is None:
        document.fail(["joins", index], "Write a join as in: refunds.order_id = orders.order_id")
    return join


def _questions(document: Document, given: list[dict[str, str]]) -> tuple[KeptQuestion, ...]:
    first: dict[str, int] = {}
    for index, question in enumerate(given):
        earlier = first.setdefault(folded(question["ask"]), index)
        if earlier != index:
            line = document.lines[("questions", earlier)]
            document.fail(["questions", index], f"This question is on line {line} too. Remove one of the two.")
    return tuple(KeptQuestion(question["ask"].strip(), question["sql"].strip()) for question in given)


def _as_list(given: str | list[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else given or []
