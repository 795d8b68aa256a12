"""Find where a table starts among the first rows of a file, and what its columns are called."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..files import Refused
from . import gaps
from .reading import Doubt, OtherReading, Reading

MOST_TITLE_ROWS = 100
SAMPLED_ROWS = 500

Row = Sequence[str]

_FIGURE = re.compile(r"\W{0,3}\d[\d.,/: \u00a0\u202f'T-]*\W{0,2}")
_WORDED_DATE = re.compile(r"\d\d?[ -][^\W\d]{3,9}\.?[ -]\d{2,4}|[^\W\d]{3,9}\.? \d\d?, \d{4}")
_PERIOD = re.compile(r"(19|20)\d\d([-/](\d\d|(19|20)\d\d))?|\d\d?[-/.](19|20)\d\d")  # as headings are
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b.*")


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
    index, rival = _choose(rows)
    if reading.header_line == 0:
        return _numbered(rows, index)
    if rival is not None:
        other = OtherReading(f"from the table on line {lines[rival] + 1}", {"header_line": lines[rival] + 1})
        why = f"it holds another table on line {lines[rival] + 1}, and only that on line {lines[index] + 1} is read"
        reading.doubts.append(Doubt(why, others=[other]))

    width = max(map(len, rows[index:]), default=0)
    cells = [_padded(row, width) for row in rows]
    for top in range(max(index - 1, 0), min(index + 1, len(rows) - 2)):
        names = None if _is_key(cells[top]) else _joined(cells[top], cells[top + 1], cells[top + 2 : top + 50])
        if names:
            reading.note(f"the two header rows are joined into names such as {names[-1]!r}")
            return Header(names, top, top + 2)
    if _is_record(cells[index], cells[index + 1 : index + 51], lines[index] + 1, reading):
        return _numbered(rows, index)
    return Header(cells[index][: len(rows[index])], index, index + 1)


def header_index(rows: Sequence[Row]) -> int:
    return _choose(rows)[0]


def starts_table(rows: Sequence[Row], index: int) -> bool:
    return _follows_gap(rows, index) and _heads_figures(rows, index)


def _stated(rows: Sequence[Row], line: int, lines: Sequence[int]) -> Header:
    for index, row in enumerate(rows):
        if lines[index] < line <= lines[index + 1] and filled(row):
            return Header(_padded(row, len(row)), index, index + 1)
    raise Refused(f"header_line is {line}, and nothing stands on that line. The first line is 1")


def _numbered(rows: Sequence[Row], index: int) -> Header:
    width = max(map(_extent, rows[index:]), default=0)
    return Header([f"column_{number + 1}" for number in range(width)], index, index)


def _choose(rows: Sequence[Row]) -> tuple[int, int | None]:
    """The header of the main table, and that of a table above it which might be meant instead."""
    index, rival = _below_keys(rows, _below_titles(rows)), None
    first = next((place for place, row in enumerate(rows) if filled(row)), 0)
    for later in range(first + 1, min(first + MOST_TITLE_ROWS, len(rows) - 1)):
        if later <= index or not _heads_figures(rows, later):
            continue
        above = [row for row in rows[index:later] if filled(row) > 1]
        is_wider = all(_extent(row) < _extent(rows[later]) or filled(row) * 2 <= filled(rows[later]) for row in above)
        is_banner = later == index + 1 and _is_banner(rows[index], rows[later])
        if is_banner or all(map(_is_key, above)) or _ends_account_block(rows, index, later):
            index = later
        elif is_wider or (_follows_gap(rows, later) and not _continues(rows, index, later)):
            records = len(above) - 1 if _is_header(rows[index]) and not _is_key(rows[index]) else 0
            below = len(_block(rows, later + 1))
            is_table = records > 2 and (_heads_figures(rows, index) or not is_wider)
            if is_table and (records >= below or not _follows_gap(rows, later)):
                break
            if is_table and records * 3 > below and _heads_figures(rows, index):
                rival = index
            index = later
    return index, rival


def _is_banner(upper: Row, lower: Row) -> bool:
    """Whether `upper` only names groups of the columns that `lower` names in full."""
    return bool(upper[0].strip()) and filled(upper) < _extent(upper) <= filled(lower) == _extent(lower)


def _below_keys(rows: Sequence[Row], index: int) -> int:
    """Past lines such as "Exported by:, Ann", if a header follows them."""
    for place in range(index, min(index + MOST_TITLE_ROWS, len(rows) - 1)):
        if filled(rows[place]) > 1 and not _is_key(rows[place]):
            is_past_keys = place > index and _is_header(rows[place]) and not _is_key(rows[place + 1])
            return place if is_past_keys else index
    return index


def _ends_account_block(rows: Sequence[Row], index: int, later: int) -> bool:
    """Whether the row at `later` heads several columns of figures, and nothing above it is a record of theirs."""
    header = rows[later]
    if _follows_gap(rows, later):
        return False
    if filled(header) < _extent(header) or (later == index + 1 and _is_header(rows[index])):  # a row of units
        return False
    columns = figure_columns(_block(rows[: later + 20], later + 1), len(header))
    if len({header[column] for column in columns if header[column] not in gaps.MARKS}) < 2:
        return False
    above = [_padded(row, len(header)) for row in rows[index:later]]
    is_repeat = _padded(header, len(header)) in above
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
        return index if index == first or _is_header(row) or is_clear else first
    return first


def _is_set_apart(rows: Sequence[Row], counts: list[int], index: int) -> bool:
    """A line such as "Exported:, 1 May" can be nearly as wide as a narrow table, but a blank row follows."""
    width = max(counts)
    if _heads_figures(rows, index) and not _is_key(rows[index]):
        return False
    for place in range(index, min(index + MOST_TITLE_ROWS, len(rows) - 1)):
        if counts[place] == width:
            return False
        if not counts[place] and counts[place + 1] == width and _is_header(rows[place + 1]):
            return True
    return False


def _heads_figures(rows: Sequence[Row], index: int) -> bool:
    """Whether the row has a heading over each column of figures below it, and there is such a column."""
    row = rows[index]
    if filled(row) < 2 or _is_key(row) or not _is_header(row):
        return False
    start = index + 1 if index + 1 < len(rows) and filled(rows[index + 1]) else index + 2
    body = _block(rows[: start + 20], start)
    if not body or _is_key(body[0]) or sum(_extent(each) > _extent(row) for each in body) * 2 > len(body):
        return False
    pairs = [(row[column].strip(), below) for column, below in figure_columns(body, len(row)).items()]
    if any(_is_gap(cell) or (_is_date(cell) and _is_date(below[0])) for cell, below in pairs):
        return False
    return any(cell and not all(map(_PERIOD.fullmatch, [cell, *below])) for cell, below in pairs)


def _continues(rows: Sequence[Row], index: int, later: int) -> bool:
    """Whether the rows from `later` on are more of the table at `index`."""
    if _extent(rows[index]) != _extent(rows[later]) or not _heads_figures(rows, index):
        return False
    width = _extent(rows[index])
    upper, lower = _block(rows, index + 1), _block(rows, later + 1)
    is_alike = figure_columns(upper, width).keys() == figure_columns(lower, width).keys()
    return is_alike and (len(upper) > 1 or _padded(rows[index], width) == _padded(rows[later], width))


def figure_columns(body: Sequence[Row], width: int) -> dict[int, list[str]]:
    columns = {}
    for column in range(width):
        cells = [row[column].strip() for row in body if column < len(row) and row[column].strip()]
        figures = [cell for cell in cells if is_figure(cell)]
        if figures and len(figures) >= 0.6 * len(cells):
            columns[column] = figures
    return columns


def _block(rows: Sequence[Row], start: int) -> list[Row]:
    return list(itertools.takewhile(filled, rows[start:]))


def _follows_gap(rows: Sequence[Row], index: int) -> bool:
    """With nothing but titles between."""
    above = itertools.takewhile(lambda row: filled(row) < 2, reversed(rows[:index]))
    return not all(map(filled, above))


def _is_key(row: Row) -> bool:
    """As in "Account:, 5550001". A header may have a colon after every name."""
    has_colon = [cell.strip().endswith((":", "：")) for cell in row if cell.strip()]
    return len(has_colon) > 1 and has_colon[0] and not has_colon[1]


def _extent(row: Row) -> int:
    """The width without trailing separators."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def _padded(row: Row, width: int) -> list[str]:
    return [*(cell.strip() for cell in row), *[""] * (width - len(row))][:width]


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


def is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell) or _WORDED_DATE.fullmatch(cell))


def _is_gap(cell: str) -> bool:
    return cell in gaps.MARKS and not cell.isalpha()  # "x" and "missing" are headings too


def _is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell) or _WORDED_DATE.fullmatch(cell))


def _is_header(row: Row) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    figures = [cell for cell in cells if is_figure(cell)]
    has_corner = len(cells) > 1 and not row[0].strip()  # over the labels of the rows
    is_worded = len(figures) < len(cells) or has_corner
    return is_worded and all(_PERIOD.fullmatch(cell) or _is_date(cell) for cell in figures)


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
        lower[index] and (_PERIOD.fullmatch(lower[index]) or not is_figure(lower[index])) for index in grouped
    ) and any(is_figure(row[index]) and not _PERIOD.fullmatch(row[index]) for row in body[:3] for index in grouped)
    is_plain_below = all(not is_figure(cell) or _PERIOD.fullmatch(cell) for cell in names)
    if not (groups and has_sign and heads_figures and is_plain_below) or len(grouped) == len(upper) * len(groups):
        return None
    return [" ".join(dict.fromkeys(filter(None, pair))) for pair in zip(spread, lower, strict=True)]


def _is_record(first: Row, body: Sequence[Row], line: int, reading: Reading) -> bool:
    """Whether the first row is data, so that there is no header."""
    kind = _first_row_kind(first, body)
    if kind == "record":
        reading.note(f"it has no header, so the columns are numbered. Pass header_line={line} if it has one")
    elif kind == "likely record":
        other = OtherReading("with its first row as the header", {"header_line": line})
        why = "it seems to have no header, so its first row is counted as a record"
        reading.doubts.append(Doubt(why, rows=[0], others=[other]))
        reading.is_unusual = True
    elif kind == "likely header":
        other = OtherReading("with its first row as a record", {"header_line": 0})
        why = "its first row is taken for the header, but may be a record"
        reading.doubts.append(Doubt(why, others=[other]))
    return kind.endswith("record")


def _first_row_kind(first: Row, body: Sequence[Row]) -> Literal["header", "likely header", "likely record", "record"]:
    columns = {index: below for index, below in figure_columns(body, len(first)).items() if first[index]}
    figures = [first[index] for index in columns if not _is_gap(first[index])]
    if not figures:
        return "likely record" if _is_worded_like(first, body) else "header"
    if not all(map(is_figure, figures)):
        return "header"
    if any(_is_date(first[index]) != _is_date(below[0]) for index, below in columns.items()):
        return "header"
    if any(map(_is_date, figures)):
        return "record"
    if all(map(_PERIOD.fullmatch, figures)):
        are_years = all(_PERIOD.fullmatch(cell) for below in columns.values() for cell in below)
        return "likely record" if are_years and not _is_series(figures) else "header"
    if _is_worded_like(first, body):
        return "record"
    if _is_series(figures) or (not first[0] and all(row[0] for row in body if filled(row))):
        is_grid = len(columns) < len(first) or figures[0] == "0"  # as pandas numbers columns
        return "header" if is_grid and len(figures) > 2 else "likely header"
    has_decimals = not "".join(figures).isdecimal()
    return "record" if has_decimals and len(figures) < 3 else "likely record"


def _is_series(figures: Sequence[str]) -> bool:
    """As sizes, weeks or years are, across a header."""
    if len(figures) < 2 or not all(map(str.isdecimal, figures)):
        return False
    steps = {int(second) - int(first) for first, second in itertools.pairwise(figures)}
    return steps == {1} or (len(figures) > 2 and len(steps) == 1 and steps != {0})


def _is_worded_like(first: Row, body: Sequence[Row]) -> bool:
    """Whether a cell of text is an address or a code like those below it, or is itself repeated there."""
    records = [row for row in body if filled(row) > 1 and row != first]
    for index, cell in enumerate(first):
        below = [row[index] for row in records if row[index]]
        if len(below) < 2 or not cell or is_figure(cell):
            continue
        if below.count(cell) > 1 or all(re.fullmatch(r"\S+@\S+\.\w+", each) for each in [cell, *below]):
            return True
        if re.search(r"\d\d", cell) and len({re.sub(r"\d", "0", each) for each in [cell, *below]}) == 1:
            return True
    return False
