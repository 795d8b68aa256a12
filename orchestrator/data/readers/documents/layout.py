"""How tables and the numbers of lists are written as plain text, whatever the format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

WIDEST_SPAN = 1000  # columns

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    columns: int = 1
    rows: int = 1


def paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(text for text in texts if text.strip())


def table_text(rows: Iterable[Sequence[str]]) -> str:
    """A line for each row. A table inside a cell loses its bars, which would pass for the outer one's."""
    lines = []
    for row in rows:
        cells = [" ".join(text.split()).replace(" | ", "; ") for text in row]
        if any(cells):
            lines.append(" | ".join(cells))
    return "\n".join(lines)


def on_grid(rows: Iterable[Sequence[Cell]]) -> list[list[str]]:
    """Each cell in its own column. One that spans rows is repeated, since a row may be quoted alone."""
    grid = []
    hanging: dict[int, tuple[str, int]] = {}  # by column: a text, and the last row that it covers
    for number, row in enumerate(rows):
        texts = {column: text for column, (text, last) in hanging.items() if last >= number}
        column = 0
        for cell in row:
            while column in texts:
                column += 1
            for text in [cell.text] + [""] * (min(cell.columns, WIDEST_SPAN) - 1):
                texts[column] = text
                hanging[column] = (text, number + cell.rows - 1)
                column += 1
        grid.append([texts.get(column, "") for column in range(max(texts, default=-1) + 1)])
    return grid


def numeral(number: int, style: str) -> str:
    """`style` is how the first is written: 1, 01, a, A, i or I."""
    if style == "01":
        return f"{number:02}"
    if style not in ("a", "A", "i", "I") or not 0 < number < 4000:
        return str(number)
    text = _letters(number) if style in ("a", "A") else _roman(number)
    return text.upper() if style.isupper() else text


def _letters(number: int) -> str:
    rounds, letter = divmod(number - 1, 26)
    return chr(ord("a") + letter) * (rounds + 1)


def _roman(number: int) -> str:
    text = ""
    for letters, value in _ROMAN.items():
        count, number = divmod(number, value)
        text += letters * count
    return text


def count_item(counts: dict[int, int], level: int, start: int) -> None:
    """Count one more item at this level of a list, so that the levels below it begin again."""
    counts[level] = counts.get(level, start - 1) + 1
    for deeper in [each for each in counts if each > level]:
        del counts[deeper]


def whole_number(text: str | None, default: int) -> int:
    try:
        return int(text or "")
    except ValueError:
        return default
