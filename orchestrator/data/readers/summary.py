"""What is needed to describe a table that is seen in parts, in far less memory than its values take."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pandas as pd

from .tables.batches import fits_float


class Summary:
    def __init__(self, smallest: int) -> None:
        """Of each column it keeps so many of the smallest values, and a hash of every one."""
        self.rows = 0
        self.missing: Counter[str] = Counter()
        self._smallest = smallest
        self._first: Any = None
        self._kept: dict[str, list[Any]] = defaultdict(list)
        self._hashes: dict[str, list[Any]] = defaultdict(list)

    def add(self, frame: Any) -> Any:
        self._first = self._first if self.rows else frame.head().copy()
        self.rows += len(frame)
        for name, values in frame.items():
            self.missing[name] += len(values) - int(values.count())
            distinct = pd.Series(values.unique()).dropna()
            ordered = distinct.sort_values()
            fraction = distinct[distinct % 1 != 0].head(1) if distinct.dtype.kind == "f" else distinct[:0]
            self._kept[name].append(pd.concat([distinct[:1], ordered[: self._smallest], ordered[-1:], fraction]))
            self._hashes[name].append(_hashes(distinct))
        return frame

    def first_rows(self) -> Any:
        return self._first.astype({name: float for name in self._first if self.values(name).dtype.kind == "f"})

    def values(self, name: str) -> Any:
        """The column's first value, its smallest, its largest and one with a fraction, in the type of the whole."""
        kept = self._kept[name]
        values = pd.concat([each for each in kept if len(each)] or kept, ignore_index=True)
        return values.astype(float) if self.missing[name] and values.dtype.kind == "i" else values

    def distinct(self, name: str) -> int:
        hashes = np.concatenate(self._hashes[name])
        hashes.sort()
        return int(np.count_nonzero(hashes[1:] != hashes[:-1])) + bool(len(hashes))


def _hashes(values: Any) -> Any:
    if fits_float(values):
        return (values.to_numpy(dtype=float) + 0.0).view("u8")  # adding turns -0 into 0
    return pd.util.hash_pandas_object(values, index=False, categorize=False).to_numpy()
