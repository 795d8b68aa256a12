"""Generated code cannot open a file that has a secret column. It is given a copy of the tables without that column."""

import functools
import io
import os
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from .files import Refused, need
from .withholding import RULES, account_in, why_sealed

READ_EVENT = "orchestrator.read"  # a file is read, though Python does not open it

_read_csv, _read_parquet = pd.read_csv, pd.read_parquet
# They say how the file is written, which was settled when the stand-in was made.
_SPELLING = ("sep", "delimiter", "encoding", "encoding_errors", "engine", "low_memory", "lines", "orient")
_SETTLING = ("decimal", "dayfirst", "keep_totals", "latest_year", "fill_merged", "keep_hidden", "header_line")
_SELECTING = {"usecols", "dtype", "parse_dates", "index_col", "na_values", "keep_default_na", "chunksize"}


def folder_of(path: object) -> Path | None:
    """None unless `path` is that of a sealed file."""
    if not RULES.sealed or not isinstance(path, str | os.PathLike):
        return None
    folder = RULES.sealed.get(os.path.realpath(path))
    if folder is None:
        return None
    sys.audit(READ_EVENT, path)
    return Path(folder)


def refuse_opening(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook that says why. The sandbox is the guard."""
    if event not in ("open", "sqlite3.connect", "shutil.copyfile"):
        return
    if event == "open" and arguments[2] & os.O_TRUNC:
        return
    folder = folder_of(arguments[0])
    if folder:
        raise PermissionError(why_sealed(RULES.name_of(arguments[0]), folder))


def keep(folder: Path, number: int | str, frame: Any) -> None:
    pa = need("pyarrow", "pyarrow")
    frame = frame.rename(columns=str)
    for name in [name for name in frame if frame[name].dtype == object]:
        try:
            frame[[name]].to_parquet(io.BytesIO())
        except (pa.ArrowException, OverflowError):  # values of several kinds, or records with nothing left in them
            frame[name] = frame[name].map(str, na_action="ignore")
    frame.to_parquet(folder / f"{number}.parquet")


def parts_in(folder: Path) -> dict[str, Any]:
    account = account_in(folder)
    if account["why"]:
        raise Refused(account["why"])
    return {part: functools.partial(_read, folder, part) for part in account["parts"]}


def _read(folder: Path, part: str, reading: Any) -> Any:
    need("pyarrow", "pyarrow")
    parts = account_in(folder)["parts"]
    if parts[part]["why"]:
        raise Refused(parts[part]["why"])
    usual = {"options": {}, "name": list(parts).index(part), "notes": parts[part]["notes"]}
    chosen = _chosen([usual, *parts[part].get("others", ())], reading)
    reading.notes += chosen["notes"]
    reading.withheld, reading.is_unusual = parts[part]["withheld"], True
    reading.private = parts[part]["private"]
    return _read_parquet(folder / f"{chosen['name']}.parquet").iloc[: reading.nrows]


def _chosen(kept: list[dict[str, Any]], reading: Any) -> dict[str, Any]:
    """The reading that was made with the caller's options."""
    given = {name: getattr(reading, name) for name in _SETTLING if getattr(reading, name) is not None}
    for wanted in ({**given, "encoding": reading.encoding}, given):
        for each in kept:
            if each["options"] == wanted:
                return each
    offered = [f"{name}={value!r}" for each in kept for name, value in each["options"].items()]
    advice = f"Pass just one of {', '.join(offered)}, or none" if offered else "Leave out the options"
    raise Refused(f"it has a secret or private column, so it is read only in the ways that its notes offer. {advice}")


def with_options(frame: Any, options: dict[str, Any], why: str = "it has a secret or private column") -> Any:
    """As pandas would have read it, for the options that still make sense."""
    options = {key: value for key, value in options.items() if key not in _SPELLING}
    if others := sorted(options.keys() - _SELECTING):
        raise Refused(f"{why}, so it is read in one way only. Leave out {', '.join(others)}")
    return _read_csv(io.StringIO(frame.to_csv(index=False)), **options) if options else frame
