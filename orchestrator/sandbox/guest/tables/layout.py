"""Find where a table starts among the first rows of a file, and what its columns are called."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .reading import Reading

MOST_TITLE_ROWS = 30
SAMPLED_ROWS = 500

Row = Sequence[str]

_FIGURE = re.compile(r"\W{0,3}\d[\d.,/: T-]*\W{0,2}")
_PERIOD = re.compile(r"(19|20)\d\d([-/](\d\d|(19|20)\d\d))?|\d\d?[-/.](19|20)\d\d")  # as headings are
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b.*")


@dataclass(frozen=True)
class Header:
    names: list[str]
    start: int  # the index of its first row
    end: int  # the index of the first row of data


def header_of(rows: Sequence[Row], reading: Reading) -> Header:
    index = header_index(rows)
    width = max(map(len, rows[index:]), default=0)
    cells = [[*(cell.strip() for cell in row), *[""] * (width - len(row))][:width] for row in rows]
    for top in range(max(index - 1, 0), min(index + 1, len(rows) - 2)):
        if names := _joined(cells[top], cells[top + 1], cells[top + 2 : top + 50]):
            reading.note(f"the two header rows are joined into names such as {names[-1]!r}")
            return Header(names, top, top + 2)

    first, body = cells[index], cells[index + 1 :]
    if figures := _figures_like_those_below(first, body):
        if any(_DATE.fullmatch(cell) for cell in figures) or (len(figures) < 3 and not "".join(figures).isdecimal()):
            reading.note("it has no header, so the columns are numbered. Pass header=0 to read_table if it has one")
            return Header([f"column_{n + 1}" for n in range(len(rows[index]))], index, index)
        advice = "Pass header=None to read_table if it is data"
        reading.note(f"the first row is taken for the header, though it holds figures. {advice}", changes_reading=False)
    return Header(first[: len(rows[index])], index, index + 1)


def header_index(rows: Sequence[Row]) -> int:
    """The first row that is not blank, a title or a note."""
    counts = [filled(row) for row in rows]
    width = max(counts, default=0)
    first = next((index for index, count in enumerate(counts) if count), 0)
    for index, row in enumerate(rows[: first + MOST_TITLE_ROWS]):
        is_title = counts[index] * 2 <= width and (not row or bool(row[0].strip()) or width > 2)
        # "Exported:, 1 May" can be nearly as wide as a narrow table, but a blank row sets it apart.
        is_set_apart = counts[index] < width and any(
            not counts[gap] and counts[gap + 1] == width and _is_header(rows[gap + 1])
            for gap in range(index + 1, min(first + MOST_TITLE_ROWS, len(rows) - 1))
            if all(count < width for count in counts[index:gap])
        )
        if counts[index] and not is_title and not is_set_apart:
            is_below_titles = all(count <= 1 for count in counts[:index]) and len(rows[first]) == 1
            is_below_gap = index > 0 and not counts[index - 1] and all(count <= 1 for count in counts[:index])
            return index if index == first or _is_header(row) or is_below_titles or is_below_gap else first
    return first


def distinct(names: Sequence[str]) -> list[str]:
    """Blank and repeated names become what pandas would make of them."""
    seen: Counter[str] = Counter()
    result = []
    for index, name in enumerate(names):
        base = name = name or f"Unnamed: {index}"
        while name in seen:
            name = f"{base}.{seen[base]}"
            seen[base] += 1
        seen[name] += 1
        result.append(name)
    return result


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell))


def _is_header(row: Row) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    figures = [cell for cell in cells if _is_figure(cell)]
    return len(figures) < len(cells) and all(_PERIOD.fullmatch(cell) or _DATE.fullmatch(cell) for cell in figures)


def _joined(upper: Row, lower: Row, body: Sequence[Row]) -> list[str] | None:
    """The names, if `upper` heads groups of the columns that `lower` names. A group's cell is blank or repeated."""
    spread = list(upper)
    for index in range(1, len(spread)):
        if not spread[index] and lower[index] and lower[index - 1]:
            spread[index] = spread[index - 1]
    groups = {name for name, following in itertools.pairwise(spread) if name and name == following}
    grouped = [index for index, name in enumerate(spread) if name in groups]
    names = [name for name in lower if name]
    has_sign = len(groups) > 1 or len(set(names)) < len(names) or (bool(upper[0]) and lower[0] in ("", upper[0]))
    heads_figures = all(
        lower[index] and (_PERIOD.fullmatch(lower[index]) or not _is_figure(lower[index])) for index in grouped
    ) and any(_is_figure(row[index]) and not _PERIOD.fullmatch(row[index]) for row in body[:3] for index in grouped)
    is_plain_below = all(not _is_figure(cell) or _PERIOD.fullmatch(cell) for cell in names)
    if not (groups and has_sign and heads_figures and is_plain_below) or len(grouped) == len(upper) * len(groups):
        return None
    return [" ".join(dict.fromkeys(filter(None, pair))) for pair in zip(spread, lower, strict=True)]


def _figures_like_those_below(first: Row, body: Sequence[Row]) -> list[str]:
    """The cells of `first` that stand over columns of figures, if each is the same kind of figure and no heading."""
    figures = []
    for index, cell in enumerate(first):
        below = [row[index] for row in body[:50] if row[index]]
        if cell and below and all(map(_is_figure, below)):
            if not _is_figure(cell) or bool(_DATE.fullmatch(cell)) != bool(_DATE.fullmatch(below[0])):
                return []
            figures.append(cell)
    return [] if all(map(_PERIOD.fullmatch, figures)) else figures
