"""The append-only file of a session's events, one JSON object a line."""

import contextlib
import hashlib
import json
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, get_args

from orchestrator.core import events as ev
from orchestrator.core.state import State
from orchestrator.errors import StorageError, TranscriptError
from orchestrator.text import SURROGATE, clip, well_formed
from orchestrator.transcript.privacy import MASK, make_private_folder, mask_urls, owner_only
from orchestrator.transcript.upgrade import upgrade

if TYPE_CHECKING:
    from pydantic import TypeAdapter

FILE_NAME = "transcript.jsonl"
OUTPUTS = "outputs"
LONGEST_INLINE = 32_000  # characters; longer text goes to a file beside the transcript

_LOCK = ".lock"
_TYPES = {kind.__name__: kind for kind in get_args(ev.Event)}
DIGEST = re.compile("[0-9a-f]{64}")
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$", re.IGNORECASE)
# Only what the user typed is searched for URLs: a service's own links, such as to its next page, must still work.
_TYPED = (ev.TurnStarted, ev.Steered, ev.TurnResumed, ev.ApprovalAnswered)
_SHORTEST_SECRET = 8  # shorter values are placeholders such as "ollama", and would match ordinary words


def all_secrets(known: Iterable[str]) -> list[str]:
    """`known`, and the values of the environment variables whose names mark them as secret."""
    marked = [value for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    values = {value.strip() for value in (*known, *marked)}
    return sorted((value for value in values if len(value) >= _SHORTEST_SECRET), key=len, reverse=True)


class Writer:
    """The one writer of a transcript. Each event reaches the system at once; `sync` makes them survive a power cut."""

    def __init__(self, folder: Path, secrets: Iterable[str] = ()) -> None:
        from filelock import FileLock, Timeout

        self.path = folder / FILE_NAME
        self.secrets = list(secrets)
        self._lock = FileLock(folder / _LOCK, thread_local=False)
        try:
            make_private_folder(folder)
            self._lock.acquire(timeout=0.05, poll_interval=0.01)  # `is_locked` takes it for a moment
            self._file = open(self.path, "ab", buffering=0, opener=owner_only)  # noqa: SIM115
        except Timeout:
            raise TranscriptError(
                f"Session {folder.name} is open in another process. Close it there, or fork it to work on a copy."
            ) from None
        except OSError as error:
            self._lock.release()
            raise self._failure(error) from None

    @property
    def secrets(self) -> list[str]:
        return self._secrets

    @secrets.setter
    def secrets(self, values: list[str]) -> None:
        self._secrets = values
        self._escaped = [_dumps(value)[1:-1] for value in values]

    def append(self, event: ev.Event) -> ev.Event:
        """Returns the event as stored, which is without secrets."""
        line = _dumps(event)
        is_typed = isinstance(event, _TYPED) or isinstance(ev.innermost(event), ev.ApprovalAnswered)
        if is_typed and "://" in line:
            event = _decode(_map_text(json.loads(line), mask_urls))
            line = _dumps(event)
        if any(secret in line for secret in self._escaped) or (not line.isascii() and SURROGATE.search(line)):
            event = _decode(_map_text(json.loads(line), self.scrub))
            line = _dumps(event)
        try:
            if len(line) > LONGEST_INLINE:
                line = _dumps(_map_text(json.loads(line), self._spill))
            data = memoryview(f"{line}\n".encode())
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            with contextlib.suppress(OSError):
                self.drop_torn_line()
            raise self._failure(error) from None
        return event

    def drop_torn_line(self) -> None:
        """Cut off a last line that a crash left without its end, so that the next one does not run into it."""
        with self.path.open("rb") as file:
            end = file.seek(0, os.SEEK_END)
            while end:
                start = file.seek(max(0, end - 65536))
                whole = file.read(end - start).rfind(b"\n") + 1
                end = start + whole
                if whole:
                    break
        self._file.truncate(end)

    def scrub(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, MASK)
        return well_formed(text)

    def sync(self) -> None:
        try:
            os.fsync(self._file.fileno())
        except OSError as error:
            raise self._failure(error) from None

    def close(self) -> None:
        self._file.close()
        self._lock.release()

    def _spill(self, text: str) -> Any:
        if len(text) <= LONGEST_INLINE:
            return text
        data = text.encode()
        digest = hashlib.sha256(data).hexdigest()
        target = self.path.parent / OUTPUTS / f"{digest}.txt"
        if not target.exists():
            write_whole(target, data)
        return {"$output": digest, "excerpt": clip(text, 2000)}

    def _failure(self, error: OSError) -> StorageError:
        return StorageError(
            f"Cannot write {self.path}: {error.strerror or error}. Free some space or choose another folder with "
            "--sessions. What was recorded so far is safe."
        )


def is_locked(folder: Path) -> bool:
    """Whether a writer has the session open."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(folder / _LOCK, blocking=False):
            return False
    except OSError as error:
        return isinstance(error, Timeout)


def write_whole(target: Path, data: bytes) -> None:
    with replacing(target) as file:
        file.write(data)


@contextlib.contextmanager
def replacing(target: Path, mode: int | None = None) -> Iterator[BinaryIO]:
    """A new file beside `target`, which takes its place and its permissions only once it is complete."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            with contextlib.suppress(OSError):
                partial.chmod((target.stat().st_mode if mode is None else mode) & 0o777)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def read(path: Path, state: State) -> Iterator[ev.Event]:
    """Yield each event once it has been applied to `state`. A last line with no end is ignored."""

    def restore(value: dict[str, Any]) -> Any:
        if not DIGEST.fullmatch(str(value.get("$output"))):
            return value
        try:
            return (path.parent / OUTPUTS / f"{value['$output']}.txt").read_bytes().decode()
        except (OSError, UnicodeError):
            return value["excerpt"]  # the transcript was shared without its folder

    number = 0
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    break
                record = json.loads(line, object_hook=restore) if b'"$output"' in line else json.loads(line)
                if number == 1:
                    _check_header(path, record)
                upgrade(record, state)
                event = _decode(record)
                state.apply(event)
                yield event
    except OSError as error:
        raise TranscriptError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, AssertionError, RecursionError) as error:
        problem = "is not valid JSON" if isinstance(error, json.JSONDecodeError) else "is not a valid event there"
        raise TranscriptError(
            f"{path}: line {number} {problem}. The file was left as it is. Restore it from a copy, or keep its "
            f"first {number - 1} lines in a new file to open the session up to that point."
        ) from None
    if not hasattr(state, "config"):
        raise TranscriptError(f"{path}: line {max(number, 1)}: the transcript ends before it names its team.")


def _check_header(path: Path, record: dict[str, Any]) -> None:
    if record["format"] > ev.FORMAT:
        raise TranscriptError(
            f"{path}: line 1 gives format version {record['format']}, and this release reads up to {ev.FORMAT}. "
            "Upgrade Orchestrator. The file was left as it is."
        )


def _fields(value: Any) -> dict[str, Any]:
    kind = type(value).__name__
    fields = {"type": kind} if kind in _TYPES else {}
    for name in value.__dataclass_fields__:
        fields[name] = getattr(value, name)
    return fields


_dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_fields).encode


@cache
def _adapter(name: str) -> "TypeAdapter[ev.Event]":
    from pydantic import TypeAdapter

    return TypeAdapter(_TYPES[name])


def _decode(record: dict[str, Any]) -> ev.Event:
    if record["type"] == "Nested":
        job = record["job"]
        return ev.Nested(ev.Job(job["key"], job.get("index")), _decode(record["event"]), at=record.get("at", 0.0))
    return _adapter(record["type"]).validate_python(record)


def _map_text(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _map_text(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [_map_text(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value
