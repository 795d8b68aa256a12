"""What this process must keep back, and the screen that takes secret columns out of a file's tables."""

import fnmatch
import functools
import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .files import Refused, encoding_of
from .secret_names import is_innocent, is_secret, secret_headings, secret_keys

FOLDER_FILE = "ORCHESTRATOR.yaml"
RULES_FILE = "withholding.json"  # the host writes it beside this module
ACCOUNT = "account.json"  # in a stand-in's folder: what is `withheld`, each of the `parts` with its notes, and `why`
SAMPLED_VALUES = 200
_SHORTEST_CUT = 30  # characters
PLAIN_DOCUMENTS = (".md", ".markdown", ".txt", ".text", ".rst")


@dataclass
class Rules:
    root: str = "."
    unhide: Sequence[str] = ()
    # Only for generated code: the real path of each file that it cannot open, with the folder of its stand-in.
    sealed: dict[str, str] | None = None
    # How the user has settled that tables are read, each with its `path`, `part`, `words` and `options`.
    read: Sequence[dict[str, Any]] = ()
    # What ORCHESTRATOR.yaml says of tables, each entry with the fields of a `TableRule`.
    tables: Sequence[dict[str, Any]] = ()
    shows_private: bool = True  # if not, private columns are left out

    def name_of(self, file: str | os.PathLike[str]) -> str:
        real, root = Path(file).resolve(), Path(self.root).resolve()
        return real.relative_to(root).as_posix() if real.is_relative_to(root) else real.name

    def settled_of(self, file: str | os.PathLike[str]) -> list[dict[str, Any]]:
        """The entries of `read` for a file, the latest first."""
        real = os.path.realpath(file) if self.read else ""
        return [entry for entry in reversed(self.read) if os.path.realpath(Path(self.root, entry["path"])) == real]

    def tables_of(self, file: str | os.PathLike[str], part: str | None = None) -> list[dict[str, Any]]:
        """The entries of `tables` for a file or one of its parts. Of their places, each has only the `parts` here."""
        found = []
        for entry in self.tables:
            parts = _parts_by_file(self.root, tuple(map(tuple, entry["places"]))).get(os.path.realpath(file), [])
            if parts and (part is None or part in parts or "" in parts):
                found.append({**entry, "places": (), "parts": parts})
        return found

    def private_of(self, file: str | os.PathLike[str]) -> list[str]:
        return [column for entry in self.tables_of(file) for column in entry["private"]]

    def bearing_on(self, file: str | os.PathLike[str]) -> list[Any]:
        """What is kept of a file is good only while this stays the same."""
        return [*self._shown_of(file), *self.settled_of(file), *self.tables_of(file)]

    def _shown_of(self, file: str | os.PathLike[str]) -> list[str]:
        """The entries of `unhide` that bear on a file."""
        if not self.unhide:
            return []
        name = self.name_of(file)
        return [entry for entry in self.unhide if _matches(name, entry) or _matches(name, entry.rpartition(":")[0])]


@functools.lru_cache(maxsize=256)
def _parts_by_file(root: str, places: tuple[tuple[str, str], ...]) -> dict[str, list[str]]:
    """By each file's real path."""
    parts: dict[str, list[str]] = {}
    for path, part in places:
        parts.setdefault(os.path.realpath(Path(root, path)), []).append(part)
    return parts


def _given_rules() -> Rules:
    path = Path(__file__).with_name(RULES_FILE)
    return Rules(**json.loads(path.read_bytes())) if path.exists() else Rules()


RULES = _given_rules()


def is_unhidden(unhide: Sequence[str], source: str, column: str | None = None) -> bool:
    """Whether an entry names the whole of `source`, or this column of it."""
    for entry in unhide:
        pattern, _, named = entry.rpartition(":")
        if _matches(source, entry):
            return True
        if column is not None and named.strip().casefold() == column.casefold() and _matches(source, pattern):
            return True
    return False


def why_withheld(source: str, columns: Sequence[str]) -> str:
    """A clause that gives the cause and the fix."""
    entries = json.dumps([f"{source}:{column}" for column in columns], ensure_ascii=False)
    names = ", ".join(map(repr, columns))
    what = f"the column {names} is" if len(columns) == 1 else f"the columns {names} are"
    return f"{what} withheld as secret. If that is a mistake, add `unhide: {entries}` to the team file"


def why_private(columns: Sequence[str]) -> str:
    return f"{FOLDER_FILE} keeps {', '.join(map(repr, columns))} private, for the user's eyes only"


def same_name(one: object, other: object) -> bool:
    """Whether two names of a column differ at most in case and spacing."""
    first, second = (unicodedata.normalize("NFC", str(name)).casefold().split() for name in (one, other))
    return first == second


def account_in(stand_in: Path) -> dict[str, Any]:
    return dict(json.loads((stand_in / ACCOUNT).read_bytes()))


def why_sealed(name: str, stand_in: Path) -> str:
    account = account_in(stand_in)
    why = account["why"]
    if not why:
        why = why_withheld(name, account["withheld"]) if account["withheld"] else why_private(account["private"])
    advice = f" In Python, read_table({name!r}) and sql() give the rest of it." if account["parts"] else ""
    return f"{name} cannot be opened: {why}.{advice}"


def plain_start(start: bytes) -> str:
    """The text in which to look for headings. It is empty if the file is not text."""
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return start.decode("utf-16", errors="replace")
    if b"\0" in start[:1000]:
        return ""
    return start.decode("ascii" if start.isascii() else encoding_of(start[:8192]) or "utf-8", errors="replace")


def holds_secrets(name: str, values: Sequence[Any]) -> bool:
    """By its name, or by the keys of the records that are nested in it."""
    if is_secret(name, values):
        return True
    texts = (str(value) for value in values)
    return any(secret_keys(text) for text in texts if text.startswith(("{", "[")))


class Withheld(Refused):
    """A file has secret columns, and they cannot be parted from the rest."""

    def __init__(self, source: str, columns: Sequence[str]) -> None:
        super().__init__(f"it cannot be shown without its secrets: {why_withheld(source, columns)}")
        self.columns = list(columns)


@dataclass
class Screen:
    """For one file. `keys` are those that were taken out of its JSON, and `columns` all that were taken out."""

    source: str
    unhide: Sequence[str] = ()
    keys: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    _innocent: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, file: Path) -> "Screen":
        if RULES.sealed is not None:  # what generated code can open is its own, or has been found to hold no secret
            return cls(file.name, ["*"])
        return cls(RULES.name_of(file), RULES.unhide)

    def record(self, record: dict[str, Any]) -> dict[str, Any]:
        """A hook for the JSON parser, so that a secret goes at any depth."""
        if self._innocent.issuperset(record):
            return record
        self._innocent.update(filter(is_innocent, record))
        kept = {}
        for key, value in record.items():
            if not is_secret(key, [value]) or self._shows(key):
                kept[key] = value
            elif key not in self.keys:
                self.keys.append(key)
                self.columns.append(key)
        return kept

    def table(self, frame: Any, reading: Any) -> Any:
        """`frame` without its secret columns. `reading` is told of them, and loses what it said of their values."""
        names = [
            name for name, values in frame.items() if name in reading.withheld or self._is_secret(str(name), values)
        ]
        withheld = list(dict.fromkeys([*reading.withheld, *self.keys, *map(str, names)]))
        if not withheld:
            return frame
        self.columns += [name for name in withheld if name not in self.columns]
        reading.withheld, reading.is_unusual = withheld, True
        reading.doubts[:] = [doubt for doubt in reading.doubts if not doubt.columns or set(doubt.columns) - {*withheld}]
        keep_out_of_remarks(frame, names, reading)
        if names and len(names) == len(frame.columns):
            raise Withheld(self.source, withheld)
        return frame.drop(columns=names)

    def batches(self, frames: Iterable[Any], reading: Any) -> Iterator[Any]:
        """As `table`, for one that is read in parts, and whose columns are remarked on after the last."""
        for frame in frames:
            yield self.table(frame, reading)
        for name in reading.withheld:
            reading.notes[:] = [note for note in reading.notes if repr(name) not in note]
            reading.doubts[:] = [doubt for doubt in reading.doubts if name not in doubt.columns]

    def check_text(self, text: str, *, may_be_prose: bool, columns: Sequence[str] = ()) -> None:
        """Raises Withheld if `text` has a secret heading, other than the `columns` that were judged already."""
        found = secret_headings(text, may_be_prose=may_be_prose)
        headings = [name for name in found if name not in columns and not self._shows(name)]
        if headings:
            self.columns += [name for name in headings if name not in self.columns]
            raise Withheld(self.source, headings)

    def _is_secret(self, name: str, values: Any) -> bool:
        if self._shows(name) or self._shows(name.rpartition(".")[2]):
            return False
        if values.dtype.kind != "O":
            return values.dtype.kind not in "bM" and is_secret(name)
        sample = values.dropna().head(SAMPLED_VALUES).tolist()
        return holds_secrets(name, sample) or is_secret(name.rpartition(".")[2], sample)

    def _shows(self, column: str) -> bool:
        return is_unhidden(self.unhide, self.source, column)


def keep_out_of_remarks(frame: Any, names: Sequence[Any], reading: Any) -> None:
    """Take from the notes and doubts of `reading` whatever could show a value of these columns."""

    def tells(text: str) -> bool:
        quoted = re.findall(r"""['"]([^'"]+)['"]""", text)
        return any(repr(name) in text or _holds_any(frame[name], quoted) for name in names)

    reading.notes[:] = [_without_lost_cells(note) for note in reading.notes if not tells(note)]
    doubts = []
    for doubt in reading.doubts:
        if tells(doubt.with_options()) or set(doubt.columns) & set(names):
            others = [other for other in doubt.others if not tells(other.words)]
            doubt = replace(doubt, why="a part of it may be misread, and the reason would show a secret", others=others)
        doubts.append(doubt)
    reading.doubts[:] = doubts


def _holds_any(values: Any, quoted: Sequence[str]) -> bool:
    """A long cell is quoted by its start alone."""
    text = values.astype(str)
    starts = tuple(each for each in quoted if len(each) >= _SHORTEST_CUT)
    return bool(text.isin(quoted).any() or (starts and text.str.startswith(starts).any()))


def _without_lost_cells(note: str) -> str:
    """The cells of a row that was left out cannot be checked against the table, so none is quoted."""
    if "left out" not in note:
        return note
    return re.sub(r""" \(.*\)| ['"].*['"](?= )""", "", note)


def _matches(source: str, pattern: str) -> bool:
    pattern = pattern.removeprefix("./")
    return source == pattern or fnmatch.fnmatchcase(source, pattern)
