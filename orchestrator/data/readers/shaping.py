"""Give a table the computed columns and the filter of ORCHESTRATOR.yaml, and keep its private columns out of notes."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from . import duck, zones
from .files import Refused, need
from .withholding import FOLDER_FILE, RULES, keep_out_of_remarks, same_name

_ROW = "_orchestrator_row"
_FILE = "file"  # the column that a table of several files has

Rule = dict[str, Any]


class Misfit(Refused):
    """ORCHESTRATOR.yaml does not fit a table. `place` leads to the key that is at fault."""

    def __init__(self, place: Sequence[str], problem: str) -> None:
        super().__init__(f"{FOLDER_FILE} does not fit it at {'.'.join(place)}: {problem}")
        self.place, self.problem = list(place), problem


def read(file: Path, part: str, read_plain: Any, reading: Any) -> Any:
    """The table that `read_plain` gives, under the rules."""
    rules = RULES.tables_of(file, part)
    if not rules:
        return read_plain(reading)
    wanted = reading.nrows
    if any(rule["where"] for rule in rules):
        reading.nrows = None
    with _telling_nothing(rules):
        frame = read_plain(reading)
    reading.nrows = wanted
    return _shaped(frame, file, rules, reading).iloc[:wanted]


def batches(file: Path, frames: Iterable[Any], reading: Any) -> Iterator[Any]:
    """As `read`, for a table that is read in parts, and whose columns are remarked on after the last."""
    rules = RULES.tables_of(file, "")
    with _telling_nothing(rules):
        for frame in frames:
            yield _shaped(frame, file, rules, reading) if rules else frame
    if reading.private:
        keep_out_of_remarks(frame.reindex(columns=reading.private), reading.private, reading)
    reading.notes[:] = dict.fromkeys(reading.notes)


@contextlib.contextmanager
def _telling_nothing(rules: list[Rule]) -> Iterator[None]:
    """A parser's complaint may quote any cell."""
    try:
        yield
    except Misfit:
        raise
    except Refused:
        if any(rule["private"] for rule in rules):
            raise Refused(f"the reason could show a private value. See it without `private` in {FOLDER_FILE}") from None
        raise


def _shaped(frame: Any, file: Path, rules: list[Rule], reading: Any) -> Any:
    name = RULES.name_of(file)
    stored = _private_in(frame, name, rules, reading.withheld)
    if stored:
        keep_out_of_remarks(frame, stored, reading)
    reading.is_unusual = True
    frame = frame.copy(deep=False)
    has_private = any(rule["private"] for rule in rules)
    for rule in rules:
        for column, expression in rule["computed"]:
            place = ["tables", rule["table"], "columns", column, "sql"]
            if any(same_name(column, other) for other in (*frame, *reading.withheld)):
                raise Misfit(place, f"{name} has a column of this name. Give the computed one another")
            frame[column] = _evaluated(frame, name, expression, place, has_private=has_private).set_axis(frame.index)
    private = [column for rule in rules for column in rule["private"]]
    reading.private = [column for column in frame if any(same_name(column, each) for each in private)]

    is_kept = np.ones(len(frame), bool)
    for rule in rules:
        if rule["where"]:
            place = ["tables", rule["table"], "where"]
            holds = _evaluated(frame, name, rule["where"], place, has_private=has_private, is_condition=True)
            is_kept &= holds.fillna(False).to_numpy(bool)
            condition = "" if has_private else f" ({rule['where']})"
            reading.note(f"it has only the rows that pass the filter in {FOLDER_FILE}{condition}")
    _follow_rows(reading, frame, is_kept)
    frame = frame[is_kept].reset_index(drop=True)
    return frame if RULES.shows_private else frame.drop(columns=reading.private)


def _private_in(frame: Any, name: str, rules: list[Rule], withheld: Sequence[str]) -> list[Any]:
    """Where a private column is not found, its values may lie under another heading, so nothing is read."""
    found = []
    for rule in rules:
        computed = [column for column, _ in rule["computed"]]
        for private in rule["private"]:
            columns = [column for column in frame if same_name(column, private)]
            if not columns and not any(same_name(private, other) for other in (*computed, *withheld)):
                place = ("tables", rule["table"], "columns", private)
                raise Misfit(place, f"{name} has no such column. Check its spelling, and the table's `header_line`")
            found += columns
    return found


def _evaluated(
    frame: Any, name: str, expression: str, place: Sequence[str], *, has_private: bool, is_condition: bool = False
) -> Any:
    """The expression's value for each row. The host has checked that it is one expression, about one row."""
    duckdb = need("duckdb", "duckdb")
    given = frame.assign(**{_ROW: np.arange(len(frame))})
    if not any(same_name(_FILE, column) for column in frame):
        given[_FILE] = name
    table = duck.as_arrow(given)
    with contextlib.closing(duck.connect()) as database:
        try:
            zone = zones.for_query(expression, zones.of_columns(table.schema))
            if zone:
                database.execute("SET TimeZone = ?", [zone])
            database.register("given", table)
            values = database.sql(f"SELECT (\n{expression}\n) AS value FROM given ORDER BY {_ROW}")
            if is_condition and str(values.types[0]) != "BOOLEAN":
                raise Misfit(place, "It is not a condition. Write one such as status <> 'test'")
            return _plainly_typed(values.df()["value"])
        except (duckdb.BinderException, duckdb.ParserException, duckdb.CatalogException) as error:
            raise Misfit(place, f"It does not run on {name}. {_first_line(error)}{_listed(frame)}") from None
        except duckdb.Error as error:
            cause = "The reason could show a private value" if has_private else _first_line(error)
            raise Misfit(place, f"It fails on a row of {name}. {cause}. TRY_CAST passes over bad values") from None


def _plainly_typed(values: Any) -> Any:
    """As the readers give numbers: whole ones are int64, or floats if there is a gap."""
    if values.dtype.kind in "iu":
        return values.astype(float if values.hasnans else "int64")
    return values


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].partition("Error: ")[2][:200].rstrip(".!")


def _listed(frame: Any) -> str:
    return f". Its columns: {', '.join(map(str, frame.columns[:40]))}"


def _follow_rows(reading: Any, frame: Any, is_kept: Any) -> None:
    """Bring what the reading knows by a row's position, or by a column, into line with the shaped table."""
    positions = np.cumsum(is_kept) - 1
    doubts = []
    for doubt in reading.doubts:
        rows = [int(positions[row]) for row in doubt.rows if row < len(is_kept) and is_kept[row]]
        if rows or not len(doubt.rows) or doubt.others:
            doubts.append(replace(doubt, rows=rows))
    reading.doubts[:] = doubts
    if reading.written is not None:
        added = frame.loc[:, ~frame.columns.isin(reading.written.columns)]
        written = reading.written.reset_index(drop=True).join(added.reset_index(drop=True))
        reading.written = written[is_kept].reset_index(drop=True)
