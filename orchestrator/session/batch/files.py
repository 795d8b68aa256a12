"""A batch's two files. Both are streamed, and ids are kept on disk, so memory does not grow with the batch."""

import contextlib
import datetime
import gc
import hashlib
import json
import os
import secrets
import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from orchestrator.core.events import Usage
from orchestrator.errors import StorageError, UsageError
from orchestrator.transcript.partials import replacing_tidily

FAILURES = ("TaskFailure", "Interrupted")
LONGEST_LINE = 5_000_000  # bytes


@dataclass(frozen=True, slots=True)
class Item:
    line: int
    id: str | int
    turns: tuple[str, ...]
    workspace: Path | None
    files: tuple[Path, ...] | None  # to be copied into a workspace of its own
    group: str
    expect: Any
    mark: str = ""  # tells apart results that share an id
    plan: Path | dict[str, Any] | list[Any] | None = None  # of its first turn: a file, or what one would hold
    params: dict[str, Any] | None = None

    @property
    def key(self) -> str:
        return json.dumps(self.id) + self.mark


def key_of(result: dict[str, Any]) -> str:
    return json.dumps(result["id"]) + str(result.get("mark", ""))


@dataclass(frozen=True, slots=True)
class BadLine:
    line: int
    problem: str


def lines_of(path: Path) -> Iterator[tuple[int, bytes]]:
    try:
        with path.open("rb") as file:
            if file.read(2) in (b"\xff\xfe", b"\xfe\xff"):
                raise UsageError(f"{path} is UTF-16. Save it as UTF-8.")
            file.seek(0)
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), b""), 1):
                rest = line
                while rest and not rest.endswith(b"\n"):
                    rest = file.readline(LONGEST_LINE)
                if line.strip():
                    yield number, line
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror or 'it is not a regular file'}.") from None


def read_requests(path: Path) -> Iterator[Item | BadLine]:
    """A line without an id is known by its number. Paths are relative to the file."""
    for number, line in lines_of(path):
        try:
            fields = json.loads(line.decode("utf-8-sig"))
        except (ValueError, RecursionError):
            yield BadLine(number, "It is not valid JSON in UTF-8, or it is over 5 MB.")
        else:
            yield _item(number, fields if isinstance(fields, dict) else {}, path.parent)


def _item(number: int, fields: dict[str, Any], folder: Path) -> Item | BadLine:
    def located(name: str) -> Path:
        return Path(os.path.abspath(folder / os.path.expanduser(name.replace("\0", ""))))

    def are_texts(value: Any) -> bool:
        return isinstance(value, list) and all(isinstance(each, str) for each in value)

    plan, params = fields.get("plan"), fields.get("params")
    if not isinstance(plan, str | dict | list | None) or not isinstance(params, dict | None):
        return BadLine(number, 'Write its plan and params as "plan": "report.yaml", "params": {"month": "2026-11"}.')
    request = fields.get("request", "" if plan else None)
    turns, workspace, names = fields.get("turns", [request]), fields.get("workspace"), fields.get("files")
    if not (turns and are_texts(turns)):
        return BadLine(number, 'It has no request. Write it as {"id": "a", "request": "..."}, or list "turns".')
    if type(fields.get("id", number)) not in (str, int) or not isinstance(workspace or "", str):
        return BadLine(number, "Its id must be text or a whole number, and its workspace a path.")
    if ("turns" in fields and "request" in fields) or (workspace and names is not None):
        return BadLine(number, 'Give it "request" or "turns", and "workspace" or "files", but not both of a pair.')
    if names is not None and not are_texts(names):
        return BadLine(number, 'Its files must be a list of paths, as in "files": ["sales.csv"].')
    files = None if names is None else tuple(map(located, names))
    if missing := [path for path in files or () if not os.path.exists(path)]:
        return BadLine(number, f"There is no {missing[0]}. Paths are relative to the file that lists them.")
    if files and len({path.name for path in files}) < len(files):
        return BadLine(number, "Two of its files have the same name. List the folders that hold them instead.")
    place = Path(os.path.realpath(located(workspace))) if workspace else None
    group = str(fields.get("group", ""))
    item = Item(number, fields.get("id", number), tuple(turns), place, files, group, fields.get("expect"))
    return replace(item, plan=located(plan) if isinstance(plan, str) else plan, params=params)


def _is_torn(line: bytes) -> bool:
    """Whether it is a result that was cut short, as opposed to a whole line of some other file."""
    if line.endswith(b"\n") or not b'{"id": '.startswith(line[:7]):
        return False
    try:
        json.loads(line)
    except ValueError:
        return True
    return False


class Results:
    """The results file, which is also the record of what is done."""

    def __init__(self, path: Path, *, retry_failed: bool) -> None:
        from filelock import FileLock, Timeout

        self.path = path
        self.stops: Counter[str] = Counter()
        self.usage = Usage()
        self.stale: dict[str, list[str]] = {}  # the changed files of results that could not be renewed, by key
        self._has_replaced = False
        self._ids = sqlite3.connect("", check_same_thread=False)  # a temporary file
        self._ids.executescript(
            "pragma cache_size = -500;"
            "create table ids (id primary key, line) without rowid;"
            "create table done (id primary key, number, basis) without rowid"
        )
        self._marker = path.with_name(f".{path.name}.batch")
        self._lock = FileLock(f"{self._marker}.lock", thread_local=False)
        if path.exists() and not path.is_file():
            raise UsageError(f"{path} is not a regular file. Name a file for the results.")
        with self._writing():
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(blocking=False)
            except Timeout:
                raise UsageError(f"Another batch is writing to {path}. Wait for it, or name another file.") from None
            if not (path.exists() and self._marker.exists() and self._marker.read_text()):
                self._marker.write_text(f"{datetime.datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")
            self._batch = self._marker.read_text()
            if path.exists():
                self._take_stock(retry_failed)
            self._file: BinaryIO = path.open("ab", buffering=0)

    def session_name(self, item: Item, attempt: int) -> str:
        """The same each time that this batch is run, so that a request which was cut short is found and resumed."""
        mark = json.dumps([item.key, item.turns, str(item.workspace), attempt])
        if item.plan:
            mark += json.dumps([item.plan, item.params], default=str)
        return f"{self._batch}-{hashlib.sha256(mark.encode()).hexdigest()[:12]}"

    def claim(self, item: Item) -> bool | BadLine:
        """Whether the request is still to be done."""
        known = self._ids.execute("select line from ids where id = ?", (item.key,)).fetchone()
        if known and known[0]:
            return BadLine(item.line, f"Line {known[0]} has the id {item.key} too. Give each request its own.")
        self._ids.execute("insert or replace into ids values (?, ?)", (item.key, item.line))
        return known is None

    def earlier(self, item: Item) -> dict[str, Any]:
        """The `session`, `read` and `side_effects` of the result that an earlier run left."""
        (basis,) = self._ids.execute("select basis from done where id = ?", (item.key,)).fetchone()
        found: dict[str, Any] = json.loads(basis)
        return found

    def add(self, item: Item, result: dict[str, Any], seconds: float) -> None:
        head = {"id": item.id, "seconds": round(seconds, 2)} | ({"mark": item.mark} if item.mark else {})
        data = memoryview(f"{json.dumps(head | result)}\n".encode())
        with self._writing():
            while data:
                data = data[self._file.write(data) :]
        self._count(result)
        self._has_replaced |= bool(self._ids.execute("select 1 from done where id = ?", (item.key,)).fetchone())
        if self.stops.total() % 200 == 0:
            gc.collect()  # a closed session is a cycle, and Python would let thousands of them pile up

    def close(self) -> None:
        self._file.close()
        try:
            if self._has_replaced:
                self.stops, self.usage = Counter(), Usage()
                with self._writing():
                    self._take_stock(retry_failed=False)
        finally:
            self._ids.close()
            self._lock.release()

    def _count(self, result: dict[str, Any]) -> None:
        self.stops[result["stop"]] += 1
        self.usage += Usage(
            **{name: value for name, value in result["usage"].items() if name in Usage.__dataclass_fields__}
        )

    def _take_stock(self, retry_failed: bool) -> None:
        """Note what is done, and rewrite the file without a torn last line, replaced results or failures to retry."""
        self._note_latest()
        with replacing_tidily(self.path) as new, self.path.open("rb") as old:
            for number, line in enumerate(old, 1):
                if not line.strip() or _is_torn(line):
                    continue
                try:
                    result = json.loads(line)
                    latest = self._ids.execute("select number from done where id = ?", (key_of(result),))
                    if latest.fetchone()[0] == number and not (retry_failed and result["stop"] in FAILURES):
                        self._count(result)
                        self._ids.execute("insert or ignore into ids values (?, 0)", (key_of(result),))
                        new.write(line.rstrip() + b"\n")
                except (ValueError, LookupError, TypeError):
                    self._lock.release()
                    raise UsageError(
                        f"{self.path}: line {number} is not a result. The file was left as it is; name another."
                    ) from None

    def _note_latest(self) -> None:
        """An outdated result stays in the file until its successor is there, so an id can be in it twice."""
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                with contextlib.suppress(ValueError, LookupError, TypeError):  # reported when the file is rewritten
                    result = json.loads(line)
                    key = key_of(result)
                    basis = {name: result.get(name) for name in ("session", "read", "side_effects")}
                    self._ids.execute("insert or replace into done values (?, ?, ?)", (key, number, json.dumps(basis)))

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(
                f"Cannot write {self.path}: {error.strerror}. Mend that and run the same command again."
            ) from None
