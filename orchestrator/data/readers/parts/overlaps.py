"""Tell parts of one table from versions of one file, by the rows and keys that they share."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .names import column_key
from .values import as_text, kind_of

MANY = 0.2  # the share of the smaller file from which shared rows or keys make two files versions
NEARLY_ALL = 0.9
_FEW_ROWS = 3  # fewer can agree by chance
_EXACT_FLOATS = 2**53
_KEY_WORDS = frozenset(["id", "no", "nr", "number", "num", "key", "ref", "uuid", "guid"])

Pair = tuple[int, int]


@dataclass(frozen=True)
class Overlap:
    first: int  # each file's place in the list
    second: int
    count: int
    key: str  # the column whose values they share; empty if they share rows
    is_sure: bool  # that they are versions
    is_copy: bool = False  # every row of the second is in the others

    def words(self, names: Sequence[str]) -> str:
        plural = "s" if self.count > 1 else ""
        shared = f"value{plural} of {self.key!r}" if self.key else f"row{plural}"
        return f"{names[self.first]} and {names[self.second]} share {self.count:,} {shared}"


@dataclass(frozen=True)
class Cells:
    """A column of one file, as a hash of each cell. That of a gap is 0."""

    name: str
    kind: str
    hashes: Any
    has_fractions: bool

    @cached_property
    def distinct(self) -> int:
        return count_distinct(self.hashes)


Hashed = dict[str, Cells]  # by `column_key`


def count_distinct(hashes: Any) -> int:
    return len(pd.unique(hashes[hashes != 0]))


def hashed(count: int, read: Callable[[int], Any]) -> list[Hashed]:
    """Of so many files, which are read one at a time."""
    files = [_hashed(read(number), ()) for number in range(count)]
    kinds = defaultdict(set)
    for file in files:
        for key, cells in file.items():
            kinds[key].add(cells.kind)
    mixed = [key for key, found in kinds.items() if len(found - {""}) > 1]
    if not mixed:
        return files
    return [_hashed(read(number), mixed) for number in range(count)]


def _hashed(frame: Any, text_columns: Collection[str]) -> Hashed:
    file = {}
    for name, values in frame.items():
        key = column_key(name)
        values = as_text(values) if key in text_columns else values
        kind = kind_of(values)
        hashes = pd.util.hash_array(_comparable(values, kind), categorize=False) | np.uint64(1)
        hashes[values.isna().to_numpy()] = 0
        has_fractions = values.dtype.kind == "f" and bool((values.dropna() % 1 != 0).any())
        file[key] = Cells(str(name), kind, hashes, has_fractions)
    return file


def _comparable(values: Any, kind: str) -> Any:
    if kind == "time":
        return pd.to_datetime(values, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    if kind == "number" and values.abs().max() < _EXACT_FLOATS:
        return values.to_numpy(float, na_value=0) + 0.0  # adding turns -0 into 0
    return values.astype(str).to_numpy(object, na_value="")


class Comparison:
    """Of files with much the same columns. `title` is what their names share."""

    def __init__(self, files: dict[int, Hashed], title: str) -> None:
        self._title = title
        self._files = {number: file for number, file in files.items() if _rows_of(file)}
        filled = list(self._files.values()) or [{}]
        self._columns = [key for key in filled[0] if all(key in file for file in filled)]

    def overlaps(self) -> list[Overlap]:
        """The strongest evidence for each pair of files that have any."""
        if len(self._files) < 2 or not self._columns:
            return []
        found: dict[Pair, Overlap] = {}
        for overlap in (*self._of_rows(), *self._of_keys(), *self._of_restated_rows()):
            pair = overlap.first, overlap.second
            if pair not in found or (overlap.is_sure and not found[pair].is_sure):
                found[pair] = overlap
        return list(found.values())

    @property
    def can_tell_rows_apart(self) -> bool:
        """Whether a row would be known again after a correction, so that to find no overlap means something."""
        return bool(self._key or self._dates)

    def _of_rows(self) -> list[Overlap]:
        shared = self._shared(self._columns)
        found = []
        for (first, second), count in shared.items():
            repeated = sum(each for (_, later), each in shared.items() if later == second)
            file = self._files[second]
            is_copy = repeated == _rows_of(file) and len(file) == len(self._columns)
            found.append(Overlap(first, second, count, "", self._share(first, second, count) >= MANY, is_copy))
        return found

    def _of_keys(self) -> list[Overlap]:
        """A key that comes again under another date may be a new row, as a region's is in each month."""
        key = self._key
        if not key:
            return []
        dates = [column for column in self._dates if column not in self._stamps and column != key][:1]
        is_own = self._is_own_key(key)
        periods = dates or ([] if is_own else self._stamps)
        again = self._shared([key, *periods])
        found = []
        for (first, second), count in self._shared([key]).items():
            same = again.get((first, second), 0)
            if same or is_own:
                is_sure = self._share(first, second, same) >= MANY
                found.append(Overlap(first, second, count if is_own else same, self._name(key), is_sure))
        return found

    def _of_restated_rows(self) -> list[Overlap]:
        """Rows that come again with only the date of the export changed, or only their amounts.

        Rows with no date of their own may come again rightly, as rents do each month.
        """
        tests = []
        unstamped = [column for column in self._columns if column not in self._stamps]
        if self._stamps and len(unstamped) > 1:
            tests.append((unstamped, any(column in self._dates for column in unstamped)))
        if not self._key and self._dates:
            labels = [column for column in self._columns if self._all(column, lambda cells: cells.kind != "number")]
            codes = [column for column in self._columns if _is_named_as_key(self._name(column))]
            tests.append((list(dict.fromkeys([*labels, *codes])), True))
        found = []
        for columns, is_sure in tests:
            for (first, second), count in self._shared(columns).items():
                if count >= _FEW_ROWS and self._share(first, second, count) >= NEARLY_ALL:
                    found.append(Overlap(first, second, count, "", is_sure))
        return found

    @cached_property
    def _key(self) -> str:
        """The column that tells each file's rows apart. Others may do so by chance, as amounts do."""
        own = [column for column in self._columns if self._is_own_key(column)]
        varying = [column for column in self._columns if column not in self._stamps]
        for column in (*own, *varying[:1]):
            if self._all(column, lambda cells: cells.distinct == len(cells.hashes) and not cells.has_fractions):
                return column
        return ""

    @cached_property
    def _dates(self) -> list[str]:
        return [column for column in self._columns if self._all(column, lambda cells: cells.kind == "time")]

    @cached_property
    def _stamps(self) -> list[str]:
        """The columns that hold one value in each file and not the same in all, such as its month."""
        stamps = []
        for column in self._columns:
            firsts = {file[column].hashes[0] for file in self._files.values()}
            is_constant = self._all(column, lambda cells: cells.distinct == 1)
            if len(firsts) > 1 and is_constant and not self._is_own_key(column):
                stamps.append(column)
        return stamps

    def _is_own_key(self, column: str) -> bool:
        """As `id` and `order_id` are in the orders, and `customer_id` is not."""
        name = self._name(column)
        if not _is_named_as_key(name):
            return False
        subjects = [word for word in _words(name) if word not in _KEY_WORDS]
        return not subjects or subjects[-1][:-1] in self._title

    def _all(self, column: str, test: Callable[[Cells], bool]) -> bool:
        return all(test(file[column]) for file in self._files.values())

    def _name(self, column: str) -> str:
        return next(iter(self._files.values()))[column].name

    def _share(self, first: int, second: int, count: int) -> float:
        return count / min(_rows_of(self._files[first]), _rows_of(self._files[second]))

    def _shared(self, columns: Sequence[str]) -> dict[Pair, int]:
        """How many rows of a file agree in `columns` with one of an earlier file, by the first file that has it."""
        rows = [_row_hashes(file, columns) for file in self._files.values()]
        owners = np.repeat(list(self._files), [len(each) for each in rows])
        codes, _ = pd.factorize(np.concatenate(rows))
        firsts = owners[np.unique(codes, return_index=True)[1]][codes]
        is_repeat = firsts != owners
        pairs, counts = np.unique(np.stack([firsts[is_repeat], owners[is_repeat]], axis=1), axis=0, return_counts=True)
        return {(int(first), int(second)): int(count) for (first, second), count in zip(pairs, counts, strict=True)}


def _row_hashes(file: Hashed, columns: Sequence[str]) -> Any:
    """A row that a file holds twice gets two hashes, so that it takes two of another file to match both."""
    hashes = np.zeros(_rows_of(file), np.uint64)
    for column in columns:
        hashes = pd.util.hash_array(hashes + file[column].hashes)
    if len(pd.unique(hashes)) == len(hashes):
        return hashes
    return hashes + pd.Series(hashes).groupby(hashes).cumcount().to_numpy(np.uint64)


def _rows_of(file: Hashed) -> int:
    return max((len(cells.hashes) for cells in file.values()), default=0)


def _is_named_as_key(name: str) -> bool:
    return not _KEY_WORDS.isdisjoint(_words(name)[-1:])


def _words(name: str) -> list[str]:
    return [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*", name)]
