"""`read_table`: the same DataFrame however a table was saved, with a note of everything that was assumed."""

import contextlib
import difflib
import functools
import os
import re
import sqlite3
import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from . import columns, layout

DECIDING_ROWS = 100_000  # rows read as text first, to see which columns pandas can be left to read

_read_csv, _read_excel = pd.read_csv, pd.read_excel
_notes: dict[str, None] = {}
_TOTAL = re.compile(r"(grand )?totals?|sum|summe|gesamt|totaal|totale", re.IGNORECASE)


def read_table(
    path: str | os.PathLike[str],
    sheet: str | int | None = None,
    *,
    nrows: int | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    **options: Any,
) -> Any:
    """Read a CSV, TSV, Excel, JSON, Parquet or SQLite file. `sheet` names a sheet, or a database's table.

    `decimal` and `dayfirst` collect what a file leaves open. With any other option, pandas reads the file as told.
    """
    file = _existing(Path(path))
    sheet = options.pop("sheet_name", options.pop("table", sheet))
    habits = columns.Habits(decimal=decimal, dayfirst=dayfirst)
    kind = kind_of(file)
    if kind == "sqlite":
        with contextlib.closing(connect(file)) as database:
            query = f"select * from {quoted(_part(file, sheet, 'table'))} limit {-1 if nrows is None else int(nrows)}"
            return _tidy(file, pd.read_sql(query, database), habits)
    if kind == "excel":
        sheet = _part(file, sheet, "sheet")
        return _read_excel(file, sheet, nrows=nrows, **options) if options else _sheet(file, sheet, nrows, habits)
    if file.suffix.lower() == ".parquet":
        return pd.read_parquet(file, **options)
    if file.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return pd.read_json(file, lines=file.suffix.lower() != ".json", **options)
    if options or file.suffix.lower() in (".gz", ".zip", ".bz2", ".xz"):
        return _read_csv(file, nrows=nrows, decimal=decimal or ".", dayfirst=bool(dayfirst), **options)
    if kind == "other":
        raise ValueError(f"{file} is not a table: it is neither text, nor a workbook, nor a SQLite database")
    try:
        return _delimited(file, layout.layout_of(file), nrows, habits)
    except UnicodeDecodeError:  # the first accent came after the part that was sampled
        return _delimited(file, layout.layout_of(file, "cp1252"), nrows, habits)


def patch_pandas() -> None:
    """Make a bare `pd.read_csv(path)` or `pd.read_excel(path)` right for a file that pandas would misread."""

    def careful(original: Any) -> Any:
        @functools.wraps(original)
        def read(*arguments: Any, **options: Any) -> Any:
            if len(arguments) == 1 and not options and isinstance(arguments[0], str | os.PathLike):
                earlier = take_notes()
                with contextlib.suppress(ValueError, OSError):
                    read_table(arguments[0], nrows=DECIDING_ROWS // 10)
                unusual = take_notes()
                _notes.update(dict.fromkeys(earlier))
                if unusual:
                    return read_table(arguments[0])
            return original(*arguments, **options)

        return read

    pd.read_csv, pd.read_excel = careful(_read_csv), careful(_read_excel)


def take_notes() -> list[str]:
    notes = list(_notes)
    _notes.clear()
    return notes


def kind_of(file: Path) -> str:
    with file.open("rb") as opened:
        start = opened.read(4096)
    suffix = file.suffix.lower()
    if start.startswith(b"SQLite format 3"):
        return "sqlite"
    if start.startswith((b"PK", b"\xd0\xcf")) and suffix in (".xlsx", ".xlsm", ".xls", ".ods", ".csv"):
        return "excel"
    if b"\0" in start and not layout.encoding_of(start).startswith(("utf-16", "utf-32")):
        return "other"
    if suffix in (".csv", ".tsv", ".tab", ".psv", ".xls"):
        return "delimited"
    found = layout.layout_of(file) if suffix in (".txt", ".dat") else None
    return "delimited" if found and found.regular and layout.start_of(file)[0].count("\n") > 1 else "text"


def connect(file: Path) -> sqlite3.Connection:
    real = file.resolve()
    # A database in WAL mode cannot be opened in a read-only folder unless it is declared unchanging.
    mode = "mode=ro" if Path(f"{real}-wal").exists() else "immutable=1"
    return sqlite3.connect(f"{real.as_uri()}?{mode}", uri=True)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def parts_of(file: Path) -> list[str]:
    """A database's tables, or those of a workbook's sheets that hold anything."""
    if kind_of(file) == "sqlite":
        with contextlib.closing(connect(file)) as database:
            query = "select name from sqlite_master where type in ('table', 'view') and name not like 'sqlite_%'"
            return [name for (name,) in database.execute(query)]
    starts = _read_excel(file, None, header=None, nrows=layout.MOST_TITLE_ROWS)
    tabular = [name for name, start in starts.items() if min(start.dropna(how="all").shape) > 1]
    return tabular + [name for name, start in starts.items() if not start.empty and name not in tabular]


def _note(file: Path, text: str) -> None:
    _notes[f"{file.name}: {text}."] = None


def _existing(file: Path) -> Path:
    if file.exists():
        return file
    names = {unicodedata.normalize("NFC", str(path)).casefold(): path for path in file.parent.glob("*")}
    wanted = unicodedata.normalize("NFC", str(file)).casefold()
    if wanted in names:
        return names[wanted]
    close = difflib.get_close_matches(wanted, names, n=1)
    raise FileNotFoundError(
        f"There is no file {str(file)!r}." + (f" Did you mean '{names[close[0]]}'?" if close else "")
    )


def _part(file: Path, wanted: str | int | None, noun: str) -> str:
    names = parts_of(file)
    if not names:
        raise ValueError(f"{file} is empty")
    if isinstance(wanted, int):
        return names[wanted]
    if wanted is None and (len(names) == 1 or noun == "sheet"):
        if len(names) > 1:
            _note(file, f"the sheet {names[0]!r} is read; the others are {', '.join(map(repr, names[1:]))}")
        return names[0]
    for name in names:
        if name.casefold() == str(wanted).casefold():
            return name
    raise ValueError(f"Name one {noun} of {file}, as in read_table({str(file)!r}, {names[0]!r}). It has {names}")


def _delimited(file: Path, found: layout.Layout, nrows: int | None, habits: columns.Habits) -> Any:
    if not found.encoding.startswith("utf-8"):
        _note(file, f"the text is read as {found.encoding}")
    if found.separator not in (",", layout.ONE_COLUMN):
        _note(file, f"the columns are separated by {layout.SEPARATORS.get(found.separator, found.separator)}")
    if found.skipped_lines:
        _note(file, f"the table starts on line {found.skipped_lines + 1}")

    def read(**options: Any) -> Any:
        with file.open(encoding=found.encoding, newline=None) as text:
            for _ in range(found.skipped_lines):
                text.readline()
            try:
                return _read_csv(text, sep=found.separator, index_col=False, skipinitialspace=True, **options)
            except pd.errors.EmptyDataError:
                raise ValueError(f"{file} is empty") from None
            except pd.errors.ParserError as error:
                raise ValueError(f"{file} has rows of different widths. {str(error).split('error: ')[-1]}") from None

    habits = replace(habits, separator=found.separator)
    frame = read(dtype=str, nrows=min(nrows or DECIDING_ROWS, DECIDING_ROWS))
    if len(frame) == DECIDING_ROWS:
        habits = _with_decimal(frame, habits)
        frame = read(dtype={n: str for n in frame if not columns.is_plain_number(frame[n], habits)}, nrows=nrows)
    return _tidy(file, frame, habits)


def _sheet(file: Path, sheet: str, nrows: int | None, habits: columns.Habits) -> Any:
    start = _read_excel(file, sheet, header=None, nrows=200, dtype=object)
    header = layout.header_index(start.fillna("").astype(str).to_numpy().tolist())
    if header:
        _note(file, f"the table in {sheet!r} starts on row {header + 1}")
    return _tidy(file, _read_excel(file, sheet, skiprows=header, nrows=nrows, dtype=object), habits)


def _is_text(values: Any) -> bool:
    return bool(pd.api.types.infer_dtype(values, skipna=True) == "string") and values.count() > 0


def _with_decimal(frame: Any, habits: columns.Habits) -> columns.Habits:
    """A column that can be read only one way settles those that could be read both ways."""
    marks = [columns.decimal_marks(values) for _, values in frame.items() if _is_text(values)]
    certain = {found[0] for found in marks if len(found) == 1}
    return replace(habits, decimal=habits.decimal or (certain.pop() if len(certain) == 1 else None))


def _tidy(file: Path, frame: Any, habits: columns.Habits) -> Any:
    names = [name.strip() if isinstance(name, str) else name for name in frame.columns]
    if names != list(frame.columns) and len(set(names)) == len(names):
        frame.columns = names
    for name in frame:
        if _is_text(frame[name]):
            frame[name] = frame[name].str.strip().mask(lambda text: text == "")
    unnamed = [name for name in frame if str(name).startswith("Unnamed: ") and not frame[name].count()]
    filled = frame.drop(columns=unnamed).dropna(how="all")
    if len(filled) < len(frame):
        _note(file, "empty rows are left out")
    frame = _without_units(file, _without_footer(file, filled)).reset_index(drop=True)

    habits = _with_decimal(frame, habits)
    for name in frame:
        if _is_text(frame[name]):
            frame[name], note = columns.typed(frame[name], habits)
            if note:
                _note(file, f"column {name!r} {note}")
        elif len(frame) and not frame[name].count():
            frame[name] = frame[name].astype(float)
    return frame.infer_objects()


def _without_footer(file: Path, frame: Any) -> Any:
    """Drop closing notes, and a last row that only adds up the others."""
    while len(frame) > 2 and frame.shape[1] > 1:
        cells, above = frame.iloc[-1].dropna(), frame.iloc[:-1]
        label = str(cells.iloc[0])
        is_note = len(cells) == 1 and frame.shape[1] > 2 and " " in label and cells.index[0] == frame.columns[0]
        if label == "```" or (
            is_note and (frame.index[-1] - frame.index[-2] > 1 or re.search(r":|\.$|^[*#]|(\S+ ){3}", label))
        ):
            _note(file, f"the closing line {label[:60]!r} is left out")
        elif _TOTAL.fullmatch(label.rstrip(":")) and any(_adds_up(frame[name]) for name in cells.index[1:]):
            _note(file, f"the last row, {label!r}, adds up the others and is left out")
        else:
            break
        frame = above
    return frame


def _without_units(file: Path, frame: Any) -> Any:
    """Drop a first row that only has words or signs, each above a column of figures."""
    if len(frame) < 3:
        return frame
    cells = frame.iloc[0].dropna()
    if len(cells) < 2 or any(
        not isinstance(cell, str) or re.search(r"^[-+]?[\d.]|^(?i:inf|true|false)", cell) for cell in cells
    ):
        return frame
    below = frame.iloc[1:200]
    if not all(
        below[name].count() and below[name].dropna().astype(str).str.match(r"[-+(]?[\d.]").all() for name in cells.index
    ):
        return frame
    _note(file, f"the row under the header ({', '.join(cells)[:60]}) is taken for units and left out")
    return frame.iloc[1:]


def _adds_up(values: Any) -> bool:
    numbers = columns.typed(values.dropna().astype(str), columns.Habits())[0]
    return bool(numbers.dtype.kind in "iuf" and abs(numbers.iloc[:-1].sum() - numbers.iloc[-1]) < 0.011)
