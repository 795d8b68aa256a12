"""Describe the columns of a combined table, from those of its parts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from orchestrator.data.readers.doubts import Doubt
from orchestrator.data.readers.parts.names import column_key, file_column
from orchestrator.data.tables import Column, Table
from orchestrator.text import some

_FEW_VALUES = 20

Found = dict[Table, Column]  # one column, in each part that has it


@dataclass(slots=True)
class Merged:
    columns: list[Column] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)


def merged(parts: Sequence[Table], distinct: Mapping[str, int]) -> Merged:
    """`distinct` has the number of different values, by `column_key`."""
    by_key: dict[str, Found] = defaultdict(dict)
    for part in parts:
        for column in part.columns:
            by_key[column_key(column.name)][part] = column

    rows = sum(part.rows for part in parts)
    result = Merged()
    for key, found in by_key.items():
        column = _merged(found, rows, distinct.get(key, 0))
        result.columns.append(column)
        result.doubts += _doubts_about(column, _filled(found))
        lacking = [part for part in parts if part.rows and part not in found]
        if not lacking:
            continue
        gap = f"column {column.name!r} is not in {some([part.source for part in lacking])}, whose rows have gaps there"
        if _may_be_renamed(found, lacking, by_key):
            result.doubts.append(Doubt(f"{gap}, and it may go by another name in them", [column.name]))
        else:
            result.notes.append(gap)
    result.columns.append(_of_files(parts, [column.name for column in result.columns]))
    if result.columns[-1].name != "file":
        result.notes.append(f"its files have a column 'file', so {result.columns[-1].name!r} says which a row is from")
    return result


def _filled(found: Found) -> Found:
    """A column that holds only gaps says nothing of its type."""
    return {part: column for part, column in found.items() if column.distinct}


def _types(filled: Found) -> set[str]:
    types = {column.type for column in filled.values()}
    return {"float"} if types == {"int", "float"} else types


def _merged(found: Found, rows: int, distinct: int) -> Column:
    first = next(iter(found.values()))
    filled = _filled(found)
    present = sum(part.rows - column.missing for part, column in filled.items())
    if not filled:
        return replace(first, missing=rows)
    columns = list(filled.values())
    types = _types(filled)
    is_mixed = len(types) > 1
    column = replace(
        columns[0],
        name=first.name,
        type="text" if is_mixed else types.pop(),
        missing=rows - present,
        distinct=distinct,
        values=(),
        range=(),
        sketch=(),
        unit=next((each.unit for each in columns if each.unit and not is_mixed), ""),
    )
    if any(each.is_private for each in found.values()):
        return replace(column, is_private=True, example="")
    if is_mixed:
        return column
    if distinct <= _FEW_VALUES and all(each.values for each in columns):
        column = replace(column, values=_in_order([each.values for each in columns]))
    if all(each.range for each in columns):
        ends = _in_order([each.range for each in columns])
        column = replace(column, range=[ends[0], ends[-1]])
    if all(each.sketch for each in columns):
        column = replace(column, sketch=_sketch(columns))
    return column


def _in_order(lists: Sequence[Sequence[Any]]) -> list[Any]:
    """Infinity is described as text, among numbers."""
    values = {value for each in lists for value in each}
    has_numbers = not all(isinstance(value, str) for value in values)
    return sorted(values, key=float) if has_numbers else sorted(values)


def _sketch(columns: Sequence[Column]) -> list[Any]:
    """It is whole only as far as that of every part is."""
    values = _in_order([column.sketch for column in columns])
    ends = [column.sketch[-1] for column in columns if len(column.sketch) < column.distinct]
    return [value for value in values if value <= min(ends)] if ends else values


def _of_files(parts: Sequence[Table], taken: Sequence[str]) -> Column:
    files = sorted(part.source for part in parts if part.rows)
    values = files if len(files) <= _FEW_VALUES else []
    return Column(file_column(taken), "text", 0, len(files), "".join(files[:1]), values, sketch=files)


def _doubts_about(column: Column, filled: Found) -> Iterator[Doubt]:
    if len(_types(filled)) > 1:
        kinds = _differing({part: each.type for part, each in filled.items()})
        yield Doubt(f"column {column.name!r} is {kinds}, so it is read as text", [column.name], is_about_order=True)
        return
    units = {part: each.scale for part, each in filled.items() if each.unit}
    if len(set(units.values())) > 1:
        yield Doubt(f"column {column.name!r} is {_differing(units)}", [column.name])
    zones = {part: f"at UTC{each.offset}" if each.offset else "in local time" for part, each in filled.items()}
    if len(set(zones.values())) > 1:
        why = f"column {column.name!r} is {_differing(zones)}, so its days and hours may not be those written"
        yield Doubt(why, [column.name], is_about_days=True)


def _differing(facts: Mapping[Table, str]) -> str:
    """As in: int in a.csv and text in b.csv."""
    first: dict[str, Table] = {}
    for part, fact in facts.items():
        first.setdefault(fact, part)
    return " and ".join(f"{fact} in {part.source}" for fact, part in first.items())


def _may_be_renamed(found: Found, lacking: Sequence[Table], by_key: Mapping[str, Found]) -> bool:
    """Whether the files that lack it have a column that none of the others has."""
    for other in by_key.values():
        if any(part in other for part in lacking) and not any(part in other for part in found):
            return True
    return False
