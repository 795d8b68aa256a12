"""Find where a table starts among the first rows of a file, and what its columns are called."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..files import Refused
from . import descriptions, gaps
from .headerless import is_record
from .reading import Doubt, OtherReading, Reading
from .shapes import (
    PERIOD,
    Row,
    block_at,
    extent,
    figure_columns,
    filled,
    is_date,
    is_figure,
    is_gap,
    is_header,
    is_key,
    padded,
)

MOST_TITLE_ROWS = 100
SAMPLED_ROWS = 500
_MOST_PAIRS = 15


_HEADING = re.compile(r"[^\W\d]\D*")


@dataclass(frozen=True)
class Header:
    names: list[str]
    start: int  # the index of its first row
    end: int  # the index of the first row of data


def header_of(rows: Sequence[Row], reading: Reading, lines: Sequence[int] = ()) -> Header:
    """`lines` has the number of lines before each row, where that is not its index."""
    lines = lines or range(len(rows) + 1)
    if reading.header_line:
        return _stated(rows, reading.header_line, lines)
    described = descriptions.count_in(rows, lines[0] + 1, reading) if reading.header_line is None else 0
    if described:
        width = max(map(len, rows[: described + 1]))
        return Header(descriptions.names(padded(rows[0], width), padded(rows[1], width)), 0, described + 1)
    index, rival = _choose(rows)
    reading.titles = [list(row) for row in rows[:index] if filled(row)]
    if reading.header_line == 0:
        return _numbered(rows, index)
    if rival is not None:
        other = OtherReading(f"from the table on line {lines[rival] + 1}", {"header_line": lines[rival] + 1})
        why = f"it holds another table on line {lines[rival] + 1}, and only that on line {lines[index] + 1} is read"
        reading.doubts.append(Doubt(why, others=[other]))

    below_pairs = _below_pairs(rows, index)
    if below_pairs is not None:
        line, first_line = lines[below_pairs] + 1, lines[index] + 1
        other = OtherReading(f"with line {first_line} as the header", {"header_line": first_line})
        why = f"the lines above line {line} are taken for details and left out, but may be records"
        reading.doubts.append(Doubt(why, others=[other]))
        index = below_pairs

    width = max(map(len, rows[index:]), default=0)
    cells = [padded(row, width) for row in rows]
    for top in range(max(index - 1, 0), min(index + 1, len(rows) - 2)):
        names = None if is_key(cells[top]) else _joined(cells[top], cells[top + 1], cells[top + 2 : top + 50])
        if names:
            reading.note(f"the two header rows are joined into names such as {names[-1]!r}")
            return Header(names, top, top + 2)
    if is_record(cells[index], cells[index + 1 : index + 51], lines[index] + 1, reading):
        return _numbered(rows, index)
    return Header(cells[index][: len(rows[index])], index, index + 1)


def header_index(rows: Sequence[Row]) -> int:
    return _choose(rows)[0]


def starts_table(rows: Sequence[Row], index: int) -> bool:
    return _follows_gap(rows, index) and _heads_figures(rows, index)


def _stated(rows: Sequence[Row], line: int, lines: Sequence[int]) -> Header:
    for index, row in enumerate(rows):
        if lines[index] < line <= lines[index + 1] and filled(row):
            return Header(padded(row, len(row)), index, index + 1)
    raise Refused(f"header_line is {line}, and nothing stands on that line. The first line is 1")


def _numbered(rows: Sequence[Row], index: int) -> Header:
    width = max(map(extent, rows[index:]), default=0)
    return Header([f"column_{number + 1}" for number in range(width)], index, index)


def _choose(rows: Sequence[Row]) -> tuple[int, int | None]:
    """The header of the main table, and that of a table above it which might be meant instead."""
    index, rival = _below_keys(rows, _below_titles(rows)), None
    first = next((place for place, row in enumerate(rows) if filled(row)), 0)
    for later in range(first + 1, min(first + MOST_TITLE_ROWS, len(rows) - 1)):
        if later <= index or not _heads_figures(rows, later):
            continue
        above = [row for row in rows[index:later] if filled(row) > 1]
        is_wider = all(extent(row) < extent(rows[later]) or filled(row) * 2 <= filled(rows[later]) for row in above)
        is_banner = later == index + 1 and _is_banner(rows[index], rows[later])
        is_below_details = is_wider and _follows_gap(rows, later) and _are_details(above)
        if is_banner or is_below_details or all(map(is_key, above)) or _ends_account_block(rows, index, later):
            index = later
        elif is_wider or (_follows_gap(rows, later) and not _continues(rows, index, later)):
            records = len(above) - 1 if is_header(rows[index]) and not is_key(rows[index]) else 0
            below = len(block_at(rows, later + 1))
            is_table = records > 2 and (_heads_figures(rows, index) or not is_wider)
            if is_table and (records >= below or not _follows_gap(rows, later)):
                break
            if is_table and records * 3 > below and _heads_figures(rows, index):
                rival = index
            index = later
    return index, rival


def _below_pairs(rows: Sequence[Row], index: int) -> int | None:
    """The header of a two-column table under lines such as "Customer, Acme", with no colon or gap to mark them."""
    block = [padded(row, 2) for row in block_at(rows, index) if extent(row) <= 2]
    if len(block) < len(block_at(rows, index)):
        return None
    worded = [place for place, (_, value) in enumerate(block) if value and not (is_figure(value) or is_gap(value))]
    if not worded or not 2 <= worded[-1] <= _MOST_PAIRS or len(block) - worded[-1] < 3:
        return None
    name, heading = block[worded[-1]]
    values = [value for _, value in block[: worded[-1] + 1]]
    is_heading = _HEADING.fullmatch(heading) and not heading.isupper() and heading not in gaps.MARKS
    is_styled_alike = name[:1].isupper() == heading[:1].isupper() and not is_figure(name)
    are_details = len(set(values)) == len(values) and len(worded) * 3 > len(values) * 2
    return index + worded[-1] if is_heading and is_styled_alike and are_details else None


def _are_details(above: Sequence[Row]) -> bool:
    """Pairs whose values are of several kinds, as an account's number, date and balance are."""
    if len(above) > _MOST_PAIRS or any(extent(row) != 2 for row in above):
        return False
    values = [row[1].strip() for row in above[1:]]
    return any(map(is_date, values)) and not all(map(is_figure, values)) and not is_figure(above[-1][0].strip())


def _is_banner(upper: Row, lower: Row) -> bool:
    """Whether `upper` only names groups of the columns that `lower` names in full."""
    return bool(upper[0].strip()) and filled(upper) < extent(upper) <= filled(lower) == extent(lower)


def _below_keys(rows: Sequence[Row], index: int) -> int:
    """Past lines such as "Exported by:, Ann", if a header follows them."""
    for place in range(index, min(index + MOST_TITLE_ROWS, len(rows) - 1)):
        if filled(rows[place]) > 1 and not is_key(rows[place]):
            is_past_keys = place > index and is_header(rows[place]) and not is_key(rows[place + 1])
            return place if is_past_keys else index
    return index


def _ends_account_block(rows: Sequence[Row], index: int, later: int) -> bool:
    """Whether the row at `later` heads several columns of figures, and nothing above it is a record of theirs."""
    header = rows[later]
    if _follows_gap(rows, later):
        return False
    if filled(header) < extent(header) or (later == index + 1 and is_header(rows[index])):  # a row of units
        return False
    columns = figure_columns(block_at(rows[: later + 20], later + 1), len(header))
    if len({header[column] for column in columns if header[column] not in gaps.MARKS}) < 2:
        return False
    following = padded(rows[later + 1], len(header))
    is_next_the_header = filled(following) == filled(header) and _heads_figures(rows, later + 1)
    if is_next_the_header and any(map(is_figure, rows[index])):
        return False
    above = [padded(row, len(header)) for row in rows[index:later]]
    is_repeat = padded(header, len(header)) in above
    return not is_repeat and not any(sum(is_figure(row[column]) for column in columns) > 1 for row in above)


def _below_titles(rows: Sequence[Row]) -> int:
    """The first row that is not blank, a title or a note."""
    counts = [filled(row) for row in rows]
    width = max(counts, default=0)
    first = next((index for index, count in enumerate(counts) if count), 0)
    for index, row in enumerate(rows[: first + MOST_TITLE_ROWS]):
        is_title = counts[index] * 2 <= width and (not row or bool(row[0].strip()) or width > 2)
        if not counts[index] or is_title or _is_set_apart(rows, counts, index):
            continue
        is_below_titles = all(count <= 1 for count in counts[:index])
        is_clear = is_below_titles and (len(rows[first]) == 1 or not counts[index - 1])
        return index if index == first or is_header(row) or is_clear else first
    return first


def _is_set_apart(rows: Sequence[Row], counts: list[int], index: int) -> bool:
    """A line such as "Exported:, 1 May" can be nearly as wide as a narrow table, but a blank row follows."""
    width = max(counts)
    if _heads_figures(rows, index) and not is_key(rows[index]):
        return False
    for place in range(index, min(index + MOST_TITLE_ROWS, len(rows) - 1)):
        if counts[place] == width:
            return False
        if not counts[place] and counts[place + 1] == width and is_header(rows[place + 1]):
            return True
    return False


def _heads_figures(rows: Sequence[Row], index: int) -> bool:
    """Whether the row has a heading over each column of figures below it, and there is such a column."""
    row = rows[index]
    if filled(row) < 2 or is_key(row) or not is_header(row):
        return False
    start = index + 1 if index + 1 < len(rows) and filled(rows[index + 1]) else index + 2
    body = block_at(rows[: start + 20], start)
    if not body or is_key(body[0]) or sum(extent(each) > extent(row) for each in body) * 2 > len(body):
        return False
    pairs = [(row[column].strip(), below) for column, below in figure_columns(body, len(row)).items()]
    if any(is_gap(cell) or (is_date(cell) and is_date(below[0])) for cell, below in pairs):
        return False
    return any(cell and not all(map(PERIOD.fullmatch, [cell, *below])) for cell, below in pairs)


def _continues(rows: Sequence[Row], index: int, later: int) -> bool:
    """Whether the rows from `later` on are more of the table at `index`."""
    if extent(rows[index]) != extent(rows[later]) or not _heads_figures(rows, index):
        return False
    width = extent(rows[index])
    upper, lower = block_at(rows, index + 1), block_at(rows, later + 1)
    is_alike = figure_columns(upper, width).keys() == figure_columns(lower, width).keys()
    return is_alike and (len(upper) > 1 or padded(rows[index], width) == padded(rows[later], width))


def _follows_gap(rows: Sequence[Row], index: int) -> bool:
    """With nothing but titles between."""
    above = itertools.takewhile(lambda row: filled(row) < 2, reversed(rows[:index]))
    return not all(map(filled, above))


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
        lower[index] and (PERIOD.fullmatch(lower[index]) or not is_figure(lower[index])) for index in grouped
    ) and any(is_figure(row[index]) and not PERIOD.fullmatch(row[index]) for row in body[:3] for index in grouped)
    is_plain_below = all(not is_figure(cell) or PERIOD.fullmatch(cell) for cell in names)
    if not (groups and has_sign and heads_figures and is_plain_below) or len(grouped) == len(upper) * len(groups):
        return None
    return [" ".join(dict.fromkeys(filter(None, pair))) for pair in zip(spread, lower, strict=True)]
