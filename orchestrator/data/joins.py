"""Find how tables join: from declared keys, and from columns whose values are those of another table's key."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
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
    settled = {end for join in declared for end in join.ends[:1]}
    joins: dict[frozenset[tuple[Table, str]], Join] = {frozenset(join.ends): join for join in declared}
    for join in _by_values(tables):
        if join.ends[0] not in settled:
            joins.setdefault(frozenset(join.ends), join)
    return list(joins.values())


def _declared(tables: Sequence[Table]) -> Iterator[Join]:
    by_part = {(table.source, table.part.casefold()): table for table in tables}
    for table in tables:
        for column in table.columns:
            if column.references and (target := by_part.get((table.source, column.references[0].casefold()))):
                keys = (key.name for key in target.columns if key.name.casefold() == column.references[1].casefold())
                yield from (Join(table, column.name, target, key) for key in keys)


def _by_values(tables: Sequence[Table]) -> Iterator[Join]:
    # Tables with the same columns are parts of one, as monthly files are. The first stands for them as a target.
    shapes = {table: tuple(column.name for column in table.columns) for table in tables}
    targets = {shapes[table]: table for table in reversed(tables)}.values()
    keys = [(table, column) for table in targets for column in table.columns if table.is_key(column) and column.sketch]
    by_value: dict[Any, list[int]] = defaultdict(list)
    by_word: dict[str, list[int]] = defaultdict(list)
    for number, (target, key) in enumerate(keys):
        for value in () if _has_small_numbers(key) else key.sketch:
            by_value[value].append(number)
        for word in {*_words(target.name)[-1:], *_words(key.name)[:1]} if isinstance(key.sketch[0], int) else ():
            by_word[word[:_STEM]].append(number)

    for table in tables:
        for column in (column for column in table.columns if column.sketch):
            shared = Counter(number for value in column.sketch for number in by_value.get(value, ()))
            matching = {number for number, count in shared.items() if count > 1 or column.distinct == 1 < table.rows}
            if isinstance(column.sketch[0], int):
                near = {number for word in _words(column.name) for number in by_word.get(word[:_STEM], ())}
                matching |= {number for number in near if _names_agree(table, column, *keys[number])}
            for target, key in map(keys.__getitem__, sorted(matching)):
                if shapes[target] != shapes[table] and _is_within(column, key):
                    yield Join(table, column.name, target, key.name)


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
