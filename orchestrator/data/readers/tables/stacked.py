"""Blocks that stand one below another, each with the same header, as in a printed report or in joined files."""

from typing import Any

import pandas as pd

from .reading import Reading


def without_repeats(cells: Any, reading: Reading) -> tuple[Any, list[int]]:
    """The cells without the later headers and titles, and the indexes of the titles that stay to name their blocks."""
    repeats = _repeated_headers(cells)
    if not repeats:
        return cells, []
    reading.note("rows that repeat the header are left out")
    titles, names = [], []
    for repeat in repeats:
        above = _titles_above(cells, repeat, reading)
        titles += above
        if above and _is_name(cells, above[0], reading):
            names.append(above[0])
    if len(names) < len(repeats) or reading.keep_totals:
        names = []
    if len(titles) > len(names):
        reading.note("the titles above the repeated headers are left out")
    left_out = sorted({*repeats, *titles} - set(names))
    return cells.drop(index=cells.index[left_out]), cells.index[names].tolist()


def with_first_name(cells: Any, reading: Reading) -> Any:
    """The first block's name stood above the header. It gets a row like the others', with the index -1."""
    name = pd.DataFrame({cells.columns[0]: reading.titles[-1][:1]}, index=[-1])
    return pd.concat([name, cells])


def _repeated_headers(cells: Any) -> list[int]:
    if cells.shape[1] < 2:
        return []
    repeats = cells
    for name in cells.columns:
        is_heading = repeats[name].eq(name)
        if name.startswith("Unnamed: "):
            is_heading |= repeats[name].isna()
        repeats = repeats[is_heading.to_numpy(dtype=bool)]
        if repeats.empty:
            return []
    return list(cells.index.get_indexer(repeats.index))


def _titles_above(cells: Any, header: int, reading: Reading) -> list[int]:
    """The rows that are laid out as those above the first header, the nearest first."""
    found = []
    for row, title in zip(range(header - 1, 0, -1), reversed(reading.titles), strict=False):
        own = cells.iloc[row].dropna().tolist()
        theirs = [cell.strip() for cell in title if cell.strip()]
        is_lone_word = len(own) == 1 and isinstance(own[0], str)
        if len(own) != len(theirs) or not (is_lone_word or own[0] == theirs[0]):
            break
        found.append(row)
    return found


def _is_name(cells: Any, row: int, reading: Reading) -> bool:
    own = cells.iloc[row]
    first = reading.titles[-1][0].strip()
    return bool(first and own.count() == 1 and pd.notna(own.iloc[0]) and own.iloc[0] != first)
