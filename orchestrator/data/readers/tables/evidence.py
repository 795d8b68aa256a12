"""What is known of each row of a table, and which rows have been found to be totals."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from . import labels
from .labels import Label
from .sums import Sum

MOST_CANDIDATES = 500
_IDENTIFIER = re.compile(r"(?i:(?:^|[\W_])(?:id|no|nr|code|zip|year|rank|sku)\.?$)|[a-z]I[dD]$|^#$")

# The evidence that is needed, in bits.
SLIGHT, FAIR, GOOD, STRONG = 3.5, 7, 10, 14


@dataclass
class Totals:
    sure: set[int] = field(default_factory=set)
    doubted: set[int] = field(default_factory=set)
    groups: dict[int, range] = field(default_factory=dict)  # what a total spans, if it adds up

    def add(self, found: Collection[Sum]) -> None:
        self.sure.update(each.row for each in found)
        self.groups.update({each.row: each.group for each in found})


class Rows:
    """What tells a total from a record, for each row of a table."""

    def __init__(self, cells: Any, frame: Any) -> None:
        self.cells = cells
        self.count = len(frame)
        self.is_filled = ~pd.isna(cells).to_numpy()
        self.is_measure = np.zeros(frame.shape[1], dtype=bool)
        self.is_date = np.array([dtype.kind == "M" for dtype in frame.dtypes], dtype=bool)
        self.labels = np.zeros(self.count, dtype=np.int8)
        self.label_columns = np.zeros(self.count, dtype=np.int32)
        measures = []
        for index, (name, values) in enumerate(frame.items()):
            may_hold_labels = values.dtype.kind == "O"
            if values.dtype.kind == "m":
                values = values.dt.total_seconds()
            if values.dtype.kind in "iuf":
                column = values.to_numpy(dtype=float, na_value=np.nan)
                may_hold_labels = (np.isnan(column) & self.is_filled[:, index]).any()  # one was read as a gap
                if not _is_identifier(name, column, index):
                    self.is_measure[index] = True
                    measures.append(np.where(np.isfinite(column), column, np.nan))
            if may_hold_labels:
                found = labels.in_column(cells.iloc[:, index])
                self.label_columns[found > self.labels] = index
                self.labels = np.maximum(self.labels, found)
        self.figures = np.array(measures).reshape(len(measures), self.count).T
        self.has_figure = ~np.isnan(self.figures).all(axis=1)

    def labelled(self, *kinds: Label) -> list[int]:
        return positions(np.isin(self.labels, kinds)) if self.labels.any() else []

    def label(self, row: int) -> str:
        return str(self.cells.iat[row, self.label_columns[row]])

    def is_bare(self, row: int) -> bool:
        """Whether its label comes first, and it lacks the other things that describe a record."""
        if self.is_filled[row].argmax() != self.label_columns[row]:
            return False
        is_usual = self.is_filled[:1000].mean(axis=0) >= 0.5
        is_alone = self.is_filled[row, ~self.is_measure].sum() <= 1
        return bool(is_alone or (is_usual & ~self.is_filled[row] & ~self.is_measure).any())


def _is_identifier(name: Any, column: Any, index: int) -> bool:
    start = column[:1000][~np.isnan(column[:1000])]
    is_row_number = len(start) > (1 if index == 0 else 3) and bool((np.diff(start) == 1).all())  # 1 and 2 make 3
    return is_row_number or bool(_IDENTIFIER.search(str(name)))


def positions(mask: Any) -> list[int]:
    return [int(row) for row in np.flatnonzero(mask)]
