"""Find how tables join: from declared keys, and from columns whose values are those of another table's key."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.data.tables import Column, Table

LEAST_MATCHING = 0.75  # the share of a column's values that the key must hold; real data has orphans
SMALL_NUMBER = 1000  # below this, numbers match by chance, so the names must agree too
_STEM = 3  # letters


@dataclass(frozen=True, slots=True)
class Join:
    table: Table
    column: str
    target: Table
    key: str

    @property
    def ends(self) -> tuple[tuple[Table, str], tuple[Table, str]]:
        return (self.table, self.column), (self.target, self.key)


def find_joins(tables: Sequence[Table]) -> list[Join]:
    declared = list(_declared(tables))
    settled = {join.ends[0] for join in declared}
    joins: dict[frozenset[tuple[Table, str]], Join] = {frozenset(join.ends): join for join in declared}
    for join in _by_values(tables):
        if join.ends[0] not in settled:
            joins.setdefault(frozenset(join.ends), join)
    return list(joins.values())


def _declared(tables: Sequence[Table]) -> Iterator[Join]:
    by_part = {(table.source, table.part.casefold()): table for table in tables}
    for table in tables:
        for column in table.columns:
            if not column.references:
                continue
            target = by_part.get((table.source, column.references[0].casefold()))
            if target is None:
                continue
            for key in target.columns:
                if key.name.casefold() == column.references[1].casefold():
                    yield Join(table, column.name, target, key.name)


def _by_values(tables: Sequence[Table]) -> Iterator[Join]:
    # Tables with the same columns are versions of one. A combined one, or else the first, stands for them as a target.
    shapes = {table: _shape_of(table) for table in tables}
    targets = {shapes[table]: table for table in reversed(tables)}
    targets |= {shapes[table]: table for table in reversed(tables) if table.parts}
    keys = _Keys(targets.values())
    for table in tables:
        for column in table.columns:
            for target, key in keys.candidates(table, column):
                if shapes[target] != shapes[table] and _is_within(column, key):
                    yield Join(table, column.name, target, key.name)


def _shape_of(table: Table) -> tuple[str, ...]:
    own = table.columns[:-1] if table.parts else table.columns  # the last names each row's file
    return tuple(column.name for column in own)


class _Keys:
    """The tables' keys, indexed so that no column has to be compared with them all."""

    def __init__(self, tables: Iterable[Table]) -> None:
        self._keys: list[tuple[Table, Column]] = []
        self._by_value: dict[Any, list[int]] = defaultdict(list)
        self._by_stem: dict[str, list[int]] = defaultdict(list)
        for table in tables:
            for column in table.columns:
                if table.is_key(column) and column.sketch:
                    self._add(table, column)

    def candidates(self, table: Table, column: Column) -> list[tuple[Table, Column]]:
        """The keys that the column may refer to."""
        if not column.sketch:
            return []
        numbers = self._sharing_values(table, column)
        if isinstance(column.sketch[0], int):
            numbers |= self._named_alike(table, column)
        return [self._keys[number] for number in sorted(numbers)]

    def _add(self, table: Table, key: Column) -> None:
        number = len(self._keys)
        self._keys.append((table, key))
        if not _has_small_numbers(key):
            for value in key.sketch:
                self._by_value[value].append(number)
        if isinstance(key.sketch[0], int):
            for word in {*_words(table.name)[-1:], *_words(key.name)[:1]}:
                self._by_stem[word[:_STEM]].append(number)

    def _sharing_values(self, table: Table, column: Column) -> set[int]:
        shared: Counter[int] = Counter()
        for value in column.sketch:
            if value in self._by_value:
                shared.update(self._by_value[value])
        is_constant = column.distinct == 1 and table.rows > 1
        return {number for number, count in shared.items() if count > 1 or is_constant}

    def _named_alike(self, table: Table, column: Column) -> set[int]:
        near: set[int] = set()
        for word in _words(column.name):
            near.update(self._by_stem.get(word[:_STEM], ()))
        return {number for number in near if _names_agree(table, column, *self._keys[number])}


def _has_small_numbers(column: Column) -> bool:
    return isinstance(column.sketch[0], int) and column.sketch[0] < SMALL_NUMBER


def _is_within(column: Column, key: Column) -> bool:
    """Both sketches are whole up to the end of the key's, so the values up to there can be compared."""
    is_whole = len(key.sketch) == key.distinct
    compared = [value for value in column.sketch if is_whole or value <= key.sketch[-1]]
    if not compared:
        return bool(column.range and key.range) and column.range[1] <= key.range[1]
    return len(set(compared) & set(key.sketch)) >= LEAST_MATCHING * len(compared)


def _names_agree(table: Table, column: Column, target: Table, key: Column) -> bool:
    """As `shop_id` does with `shop_id`, and with `id` of `shops`. Two tables' own `id` columns do not."""
    own, theirs, title = _words(column.name), _words(key.name), _words(target.name)
    names_target = any(_is_same_word(word, other) for word in own for other in title[-1:])
    if own == theirs:
        return names_target or (key is target.columns[0] and (len(own) > 1 or not table.is_key(column)))
    return names_target and key is target.columns[0] and (len(own) == 1 or own[-1:] == theirs[-1:])


def _is_same_word(one: str, other: str) -> bool:
    """Allowing for a plural or an abbreviation."""
    length = max(_STEM, min(len(one), len(other)) - 1)
    return one[:length] == other[:length]


def _words(name: str) -> list[str]:
    return [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*", name)]
