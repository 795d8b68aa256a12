"""A server's rows as Arrow. A column's type follows from its kind, so one that is empty has it too."""

from collections.abc import Sequence
from typing import Any, Literal

# `zoned` is a timestamp with a time zone. What is `other` can be fetched and counted, but not compared, on a server.
Kind = Literal["int", "decimal", "float", "text", "bool", "date", "timestamp", "zoned", "null", "other"]

_DIGITS = 38  # the most that DuckDB's decimals have
_MOST_PLACES = 12  # Places add up in a product, so a column with more would soon overflow.


def typed(cells: list[Any], kind: Kind) -> list[Any]:
    """Servers give a sum of whole numbers as a decimal, and MySQL gives a boolean as a number."""
    convert = {"int": int, "float": float, "bool": bool}.get(kind)
    if convert is None:
        return cells
    return [None if cell is None else convert(cell) for cell in cells]


def table_of(rows: Sequence[Sequence[Any]], names: Sequence[str], kinds: Sequence[Kind], zone: str) -> Any:
    import pyarrow as pa

    columns = []
    for place, kind in enumerate(kinds):
        cells = typed([row[place] for row in rows], kind)
        columns.append(_array(cells, kind, zone))
    return pa.table(columns, list(names))


def _array(cells: list[Any], kind: Kind, zone: str) -> Any:
    import pyarrow as pa

    types = {
        "int": pa.int64(),
        "float": pa.float64(),
        "text": pa.string(),
        "bool": pa.bool_(),
        "date": pa.date32(),
        "timestamp": pa.timestamp("us"),
        "zoned": pa.timestamp("us", zone),
        "null": pa.int64(),
    }
    if kind == "decimal":
        return _decimals(cells)
    if kind == "other":
        return _inferred(cells)
    try:
        return pa.array(cells, types[kind])
    except OverflowError:
        return _decimals(cells)


def _decimals(cells: list[Any]) -> Any:
    """Floating point is for what no decimal of DuckDB's can hold."""
    from decimal import Decimal

    import pyarrow as pa

    exponents = {Decimal(cell).as_tuple().exponent for cell in cells if cell is not None}
    places = max((-each if isinstance(each, int) else _DIGITS for each in exponents), default=0)
    try:
        return pa.array(cells, pa.decimal128(_DIGITS, min(max(places, 0), _MOST_PLACES)))
    except (pa.ArrowException, TypeError):
        return pa.array(typed(cells, "float"), pa.float64())


def _inferred(cells: list[Any]) -> Any:
    import pyarrow as pa

    try:
        array = pa.array(cells)
    except (pa.ArrowException, TypeError):
        return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
    return array.cast(pa.string()) if pa.types.is_null(array.type) else array
