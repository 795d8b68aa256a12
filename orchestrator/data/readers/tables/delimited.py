"""Delimited text. Every cell is parsed as text, so that a column's type can be decided from all of it."""

import contextlib
import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..files import SAMPLE_BYTES, Refused, encoding_of, has, start_of
from . import charsets, layout, shapes, tidy
from .reading import Reading

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
ONE_COLUMN = "\x1f"  # a separator that never occurs

_read_csv = pd.read_csv


@dataclass(frozen=True)
class Sample:
    """The start of a file, split in one way."""

    separator: str
    rows: list[list[str]]
    lines: list[int]  # how many lines come before each row, and before the one after the last
    fit: float  # the share of rows that have the header's width; 0 if this gives no table
    is_padded: bool  # a space stands between a separator and a quote


@dataclass(frozen=True)
class Body:
    """How to parse the rows under the header."""

    encoding: str
    sample: Sample
    skipped: int  # lines
    names: list[str]


def read(file: Path, reading: Reading) -> Any:
    encoding = reading.encoding or encoding_of(start_of(file))
    notes, doubts = list(reading.notes), list(reading.doubts)
    try:
        return _read(file, encoding, reading)
    except UnicodeError as error:
        if reading.encoding or (encoding := encoding_of(_first_accents(file))) in (None, "utf-8"):
            raise Refused(f"it is not all in one encoding ({error}). Pass its encoding= to read_table") from None
        reading.notes[:] = notes
        reading.doubts[:] = doubts
        return _read(file, encoding, reading)


def is_regular(file: Path) -> bool:
    """Whether a text file, which may as well be prose, holds a table."""
    encoding = encoding_of(start_of(file))
    sample = encoding and _sample(file, encoding)
    if not sample or len(sample.rows) < 2 or sample.fit < 0.9:
        return False
    return sample.separator != "," or not any(cell.endswith(".") for row in sample.rows for cell in row[-1:])


def in_batches(file: Path, reading: Reading, size: int) -> Iterator[tuple[Any, list[str]]]:
    """The cells of about `size` bytes at a time, and the headings. Raises ValueError where Arrow cannot read on."""
    import pyarrow
    from pyarrow import csv as arrow

    body, start = _body(file, reading.encoding or encoding_of(start_of(file)), reading), 0
    if body.sample.is_padded:
        raise ValueError("a space stands before a quote")
    with pyarrow.OSFile(str(file)) as data:
        for batch in arrow.open_csv(data, *_arrow_options(body, size)):
            yield batch.to_pandas().set_axis(pd.RangeIndex(start, start + len(batch))), body.names
            start += len(batch)


def _read(file: Path, encoding: str | None, reading: Reading) -> Any:
    body = _body(file, encoding, reading)
    return tidy.table(_cells(file, body, reading.nrows), body.names, reading)


def _body(file: Path, encoding: str | None, reading: Reading) -> Body:
    if encoding is None:
        raise Refused("it is not text, nor a workbook or a database")
    sample = _sample(file, encoding, reading.stated_separator, reading.header_line)
    if not any(map(shapes.filled, sample.rows)) and not reading.header_line:
        raise Refused("it is empty")
    if not (reading.encoding or encoding.startswith("utf-8")):
        advice = "" if encoding.startswith("utf") else ". If letters look wrong, pass encoding= to read_table"
        reading.note(f"the text is read as {encoding}{advice}")
        start = start_of(file)
        reading.doubts += charsets.doubts_about(_first_accents(file) if start.isascii() else start, encoding)
    if sample.separator not in (",", ONE_COLUMN, reading.stated_separator):
        reading.note(f"the columns are separated by {SEPARATORS.get(sample.separator, sample.separator)}")
    reading.separator = sample.separator
    header = layout.header_of(sample.rows, reading, sample.lines)
    if sample.lines[header.start] and not reading.header_line:
        reading.note(f"the table starts on line {sample.lines[header.start] + 1}")
    return Body(encoding, sample, sample.lines[header.end], _names(header, sample, reading))


def _sample(file: Path, encoding: str, stated: str | None = None, header_line: int | None = None) -> Sample:
    """A sniffer takes titles and decimal commas for columns, so the separator is the one that gives the best table."""
    data = start_of(file)
    text = data.decode(encoding, errors="replace").removeprefix("\ufeff")
    if len(data) == SAMPLE_BYTES:
        text = text.rpartition("\n")[0] or text
    skipped = max((header_line or 0) - 1, 0)
    declared = re.match(r'"?sep=(.)"?[,;\t]*[\r\n]', text)
    if declared:
        stated, skipped = stated or declared[1], max(skipped, 1)
    text = "".join(itertools.islice(io.StringIO(text, newline=None), skipped, None))
    if stated:
        return _split(text, stated, skipped)
    samples = [_split(text, separator, skipped) for separator in SEPARATORS if separator in text]
    best = max(samples, key=lambda sample: sample.fit, default=None)
    return best if best and best.fit else _split(text, ONE_COLUMN, skipped)


def _split(text: str, separator: str, skipped: int = 0) -> Sample:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    rows, lines = [], [skipped]
    with contextlib.suppress(csv.Error):
        for row in itertools.islice(reader, layout.SAMPLED_ROWS):
            rows.append(row)
            lines.append(skipped + reader.line_num)
    return Sample(separator, rows, lines, _fit(rows), f'{separator} "' in text)


def _fit(rows: Sequence[Sequence[str]]) -> float:
    start = layout.header_index(rows)
    table = [row for row in rows[start:] if shapes.filled(row)]
    if not table or len(table[0]) < 2 or (start and len(table) == 1):
        return 0
    # Figures under a one-word header are a single column with decimal commas, and not a title over a table.
    if start and shapes.filled(rows[start - 1]) and all(re.fullmatch(r"\W*\d[\d. ]*\W*", cell) for cell in table[0]):
        return 0
    # So are they where another separator is left inside most rows.
    if sum(bool(re.search(r"[;\t|]-?[\d. ]+$", row[0])) for row in table if len(row) > 1) * 2 > len(table):
        return 0
    widths = Counter(len(row) for row in table)
    agreeing = widths[len(table[0])] + sum(count for width, count in widths.items() if 1 < width != len(table[0])) / 2
    share = agreeing / len(table) * min(1, len(table) * 4 / len(rows))
    return share if len(table) > 1 or len(rows) == 1 else share / 10


def _names(header: layout.Header, sample: Sample, reading: Reading) -> list[str]:
    """One for each field of the widest row. Only empty fields, and R's row names, may go without a heading."""
    names, body = header.names, sample.rows[header.end :]
    wider = [index for index, row in enumerate(body) if shapes.filled(row[len(names) :])]
    labels = [row[0] for row in body if len(row) == len(names) + 1]
    if wider and not all(map(shapes.filled, body[: wider[0]])) and layout.starts_table(body, wider[0]):
        wider = []  # a wider table below this one, which is left out later
    if wider and sample.separator != "," and len(set(labels)) == sum(1 for row in body if row):
        reading.note("the first column has no heading, and is called 'row'")
        return ["row", *names]
    if wider:
        raise _too_wide(sample.lines[header.end + wider[0]] + 1, len(body[wider[0]]), len(names))
    return [*names, *[""] * (max(map(len, body), default=0) - len(names))]


def _arrow_options(body: Body, block_size: int | None = None) -> tuple[Any, Any, Any]:
    from pyarrow import csv as arrow

    names, encoding = [str(number) for number in range(len(body.names))], body.encoding.removesuffix("-sig")
    return (
        arrow.ReadOptions(skip_rows=body.skipped, column_names=names, encoding=encoding, block_size=block_size),
        arrow.ParseOptions(delimiter=body.sample.separator, newlines_in_values=True, ignore_empty_lines=False),
        arrow.ConvertOptions(
            column_types=dict.fromkeys(names, "large_string"), null_values=[""], strings_can_be_null=True
        ),
    )


def _cells(file: Path, body: Body, nrows: int | None) -> Any:
    """Arrow is many times faster, and pandas also takes short rows."""
    encoding, sample, skipped, width = body.encoding, body.sample, body.skipped, len(body.names)
    if has("pyarrow") and nrows is None and not sample.is_padded:
        import pyarrow
        from pyarrow import csv as arrow

        with contextlib.suppress(ValueError), pyarrow.OSFile(str(file)) as data:
            return arrow.read_csv(data, *_arrow_options(body)).to_pandas()
    with file.open(encoding="utf-8-sig" if encoding == "utf-8" else encoding, newline=None) as text:
        for _ in range(skipped):
            text.readline()
        as_text = {"dtype": str, "keep_default_na": False, "na_values": [""], "skip_blank_lines": False}
        try:
            return _read_csv(
                text, sep=sample.separator, names=range(width), nrows=nrows, skipinitialspace=True, **as_text
            )
        except pd.errors.ParserError as error:
            if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
                raise _too_wide(int(found[1]) + skipped, int(found[2]), width) from None
            raise Refused(f"a quote is never closed ({str(error).split('error: ')[-1].strip()})") from None


def _too_wide(line: int, fields: int, width: int) -> Refused:
    return Refused(f"line {line} has {fields} fields, and the header {width}. Quote the value that holds a separator")


def _first_accents(file: Path) -> bytes:
    """For a file whose sample was plain ASCII."""
    with file.open("rb") as lines:
        return b"".join(itertools.islice((line for line in lines if not line.isascii()), 200))
