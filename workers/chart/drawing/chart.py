"""What is to be drawn, and what came of it."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Any


class CannotDraw(ValueError):
    """The table does not suit the chart."""


@dataclass(frozen=True)
class Column:
    index: int
    label: str
    is_code: bool = False  # its numbers name things, as years and ids do


@dataclass(frozen=True)
class Chart:
    kind: str  # bar, line, scatter, pie or histogram
    title: str
    x: Column | None  # with none, the `y` columns of one row are compared
    y: tuple[Column, ...] = ()  # with none, rows are counted
    series: Column | None = None
    keeps_order: bool = True  # otherwise names are sorted by their values


@dataclass(frozen=True)
class Drawn:
    png: bytes
    notes: tuple[str, ...] = ()  # where the picture differs from the table


def as_number(cell: Any) -> float:
    """NaN for a gap."""
    if isinstance(cell, int | float | Decimal) and math.isfinite(cell):
        return float(cell)
    return math.nan


def is_gap(cell: Any) -> bool:
    return cell is None or cell != cell


def rows_counted(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
