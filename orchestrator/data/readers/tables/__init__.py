"""`read_table`: the same DataFrame however a table was saved, with a note of everything that was assumed."""

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from .. import stand_ins
from ..files import Refused, existing
from ..kinds import DATABASE_KINDS
from ..parts import frames
from ..parts.names import is_pattern
from ..withholding import FOLDER_FILE, RULES, why_private, why_withheld
from . import pandas_options, settled, sources
from .reading import Parts, Reading

_read_csv, _read_excel = pd.read_csv, pd.read_excel
_notes: dict[str, None] = {}


def read_table(
    path: str | os.PathLike[str],
    sheet: str | int | None = None,
    *,
    nrows: int | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
    keep_totals: bool | None = None,
    latest_year: int | None = None,
    fill_merged: bool | None = None,
    keep_hidden: bool | None = None,
    header_line: int | None = None,
    **options: Any,
) -> Any:
    """Read a table from a file. `sheet` names a sheet, or one of the file's tables.

    A pattern such as `orders_*.csv` reads the files that match as one table, with the added column `file`.
    The named options settle what a file leaves open. `header_line` counts from 1, and is 0 if there is no header.
    Any other option is one of pandas.
    """
    if is_pattern(os.fspath(path)) and not os.path.exists(path):
        named: dict[str, Any] = {"nrows": nrows, "decimal": decimal, "dayfirst": dayfirst, "encoding": encoding}
        named |= {"keep_totals": keep_totals, "latest_year": latest_year, "fill_merged": fill_merged}
        named |= {"keep_hidden": keep_hidden, "header_line": header_line}
        frame, notes = frames.read_all(os.fspath(path), functools.partial(read_table, sheet=sheet, **named, **options))
        add_notes(notes)
        return frame.iloc[:nrows]
    file = existing(Path(path))
    for alias in ("sheet_or_table", "table", "sheet_name"):
        sheet = options.pop(alias, sheet)
    if header_line is not None and (type(header_line) is not int or header_line < 0):
        raise ValueError(f"header_line is a line's number from 1, or 0 if there is no header, not {header_line!r}")
    reading = Reading(nrows, decimal, dayfirst, encoding, keep_totals, latest_year, fill_merged, keep_hidden)
    reading.header_line = header_line
    with _reported(file, reading):
        return _with_pandas(file, sheet, reading, options) if options else _read(file, sheet, reading)


def patch_pandas() -> None:
    """Make a bare `pd.read_csv(path)` or `pd.read_excel(path)` right for a file that pandas would misread."""

    def careful(original: Any) -> Any:
        @functools.wraps(original)
        def read(*arguments: Any, **options: Any) -> Any:
            if len(arguments) == 1 and _are_plain(options) and isinstance(arguments[0], str | os.PathLike):
                with contextlib.suppress(FileNotFoundError):  # such as an address
                    file, reading = existing(Path(arguments[0])), Reading()
                    reading.stated_separator = options.get("sep") or options.get("delimiter")
                    reading.encoding, reading.decimal = options.get("encoding"), options.get("decimal")
                    with _reported(file, reading):
                        frame = _read(file, options.get("sheet_name"), reading)
                    if reading.is_unusual or original is _read_excel:
                        return frame
            return original(*arguments, **options)

        return read

    def unsealed(original: Any) -> Any:
        @functools.wraps(original)
        def read(*arguments: Any, **options: Any) -> Any:
            if len(arguments) == 1 and (stand_ins.folder_of(arguments[0]) or _has_rules(arguments[0])):
                return read_table(arguments[0], **options)
            return original(*arguments, **options)

        return read

    pd.read_csv, pd.read_excel = unsealed(careful(_read_csv)), unsealed(careful(_read_excel))
    pd.read_json, pd.read_parquet = unsealed(pd.read_json), unsealed(pd.read_parquet)


def _has_rules(path: object) -> bool:
    return isinstance(path, str | os.PathLike) and bool(RULES.tables_of(path))


def _are_plain(options: dict[str, Any]) -> bool:
    """Whether they only say how the file is written, or name one sheet."""
    if not all(isinstance(value, str) for value in options.values()):
        return False
    if len(options.get("sep") or options.get("delimiter") or ",") > 1:
        return False
    return set(options) <= {"sep", "delimiter", "encoding", "decimal", "sheet_name"}


def add_notes(notes: Iterable[str]) -> None:
    _notes.update(dict.fromkeys(notes))


def take_notes() -> list[str]:
    notes = list(_notes)
    _notes.clear()
    return notes


@contextlib.contextmanager
def _reported(file: Path, reading: Reading) -> Iterator[None]:
    try:
        yield
    except Refused as why:
        raise ValueError(f"{file} cannot be read: {why}.") from None
    _notes.update(dict.fromkeys(f"{file.name}: {note}." for note in reading.remarks()))
    if reading.withheld:
        _notes[f"{file.name}: {why_withheld(RULES.name_of(file), reading.withheld)}."] = None
    if reading.private and (RULES.sealed or not RULES.shows_private):
        _notes[f"{file.name}: {why_private(reading.private)}."] = None


def _read(file: Path, sheet: str | int | None, reading: Reading) -> Any:
    with sources.opened(file, reading.encoding) as parts:
        return parts[_chosen(file, parts, sheet, reading)](reading)


def _chosen(file: Path, parts: Parts, wanted: str | int | None, reading: Reading) -> str:
    names = list(parts)
    if not names:
        raise Refused("it holds no table")
    if names == [""] or (wanted is None and len(names) == 1):
        return names[0]
    if isinstance(wanted, int) and -len(names) <= wanted < len(names):
        return names[wanted]
    if wanted is None and (kind := sources.kind_of(file)) not in DATABASE_KINDS:
        noun = "sheet" if kind == "excel" else "table"
        reading.note(f"the {noun} {names[0]!r} is read; the others are {', '.join(map(repr, names[1:]))}")
        return names[0]
    for name in sorted(names, key=lambda name: name != wanted):
        if name.casefold() == str(wanted).casefold():
            return name
    raise ValueError(f"Name one table of {file}, as in read_table({str(file)!r}, {names[0]!r}). It has {names}")


def _with_pandas(file: Path, sheet: str | int | None, reading: Reading, options: dict[str, Any]) -> Any:
    kind = sources.kind_of(file)
    if stand_ins.folder_of(file):
        return stand_ins.with_options(_read(file, sheet, reading), options)
    has_cells = kind in ("excel", "delimited", "archive")
    if has_cells and pandas_options.settle(options, reading):
        return pandas_options.applied(_read(file, sheet, reading), options, reading)
    if _has_rules(file):
        return stand_ins.with_options(_read(file, sheet, reading), options, f"{FOLDER_FILE} has rules for it")
    if not has_cells:
        return _as_pandas_reads(file, sheet, reading, options)
    if reading.header_line is not None:
        raise ValueError(f"header_line does not go with all of {', '.join(options)}. Use skiprows or header instead")
    return pandas_options.cleaned(_as_pandas_reads(file, sheet, reading, options), reading)


def _as_pandas_reads(file: Path, sheet: str | int | None, reading: Reading, options: dict[str, Any]) -> Any:
    kind = sources.kind_of(file)
    if kind == "excel":
        with sources.opened(file) as parts:
            name = _chosen(file, parts, sheet, reading)
        settled.apply(file, name, reading, is_for_pandas=True)
        return _read_excel(file, name, nrows=reading.nrows, **(sources.excel_engine() | options))
    if kind == "parquet":
        return pd.read_parquet(file, **options)
    if kind == "json":
        return pd.read_json(file, encoding=reading.encoding, **({"lines": file.suffix.lower() != ".json"} | options))
    if kind in (*DATABASE_KINDS, "html"):
        return _read(file, sheet, reading)
    settled.apply(file, "", reading, is_for_pandas=True)
    stated = {"decimal": reading.decimal or ".", "dayfirst": bool(reading.dayfirst), "encoding": reading.encoding}
    return _read_csv(file, nrows=reading.nrows, **stated, **options)
