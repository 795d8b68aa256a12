"""An answer for a person at a terminal: Markdown rendered, tables aligned, and charts inline where that can be done."""

import base64
import os
from collections.abc import Iterator
from pathlib import Path

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from orchestrator.cli.ui.drawing import plain
from orchestrator.core.answer import Part
from orchestrator.core.cells import shown_rows
from orchestrator.core.events import ResultTable
from orchestrator.core.joining import evidence_in
from orchestrator.session.export.markup import LONGEST_RENDERED, parser
from orchestrator.text import counted, harmless
from orchestrator.transcript.checkpoints import open_regular

_ROWS_ON_SCREEN = 40
_LARGEST_PICTURE = 5_000_000  # bytes
_NARROWEST = 9  # characters that a column needs, with its gap


def drawn(part: Part, width: int) -> RenderableType:
    if part.table:
        return _table(part.table, width)
    return _markdown(part.text) if part.kind == "prose" and len(part.text) <= LONGEST_RENDERED else plain(part.text)


def _markdown(text: str) -> RenderableType:
    from rich.markdown import Markdown

    markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    markdown.parsed = parser().parse(harmless(text))
    for block in markdown.parsed:
        for token in block.children or ():
            if token.type == "softbreak":
                token.type = "hardbreak"
    return markdown


def _table(result: ResultTable, width: int) -> RenderableType:
    evidence = evidence_in(result.columns) if result.is_joined else set()  # its columns come last
    most_columns = min(width // _NARROWEST, len(result.columns) - len(evidence))
    rows, columns = result.rows[:_ROWS_ON_SCREEN], result.headings[: max(1, most_columns)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(columns):
        is_number = all(isinstance(row[index], int | float | None) for row in rows)
        table.add_column(plain(name), justify="right" if is_number else "left", overflow="fold")
    for cells in shown_rows(result, _ROWS_ON_SCREEN):
        table.add_row(*map(plain, cells[: len(columns)]))
    count = counted(result.total_rows, "row")
    if len(rows) < result.total_rows or len(columns) < len(result.columns):
        count = f"{len(rows)} of {count}"
        count += f" and {len(columns)} of {len(result.columns)} columns" if len(columns) < len(result.columns) else ""
        count += f". Export to .csv or .xlsx for all{', with quotes and pages' if evidence else ''}."
    return Group(table, Text(count, "dim"))


def picture(path: Path) -> str:
    """The escape codes that show a PNG here, or nothing. A multiplexer would not pass them on."""
    program, name = os.environ.get("TERM_PROGRAM", ""), os.environ.get("TERM", "")
    is_kitty = name in ("xterm-kitty", "xterm-ghostty")
    if "TMUX" in os.environ or "STY" in os.environ or not (is_kitty or program in ("iTerm.app", "WezTerm")):
        return ""
    try:
        with open_regular(path) as file:
            data = file.read(_LARGEST_PICTURE + 1)
    except OSError:
        return ""
    if not data.startswith(b"\x89PNG") or len(data) > _LARGEST_PICTURE:
        return ""
    encoded = base64.b64encode(data).decode()
    return "".join(_for_kitty(encoded)) if is_kitty else f"\x1b]1337;File=inline=1;size={len(data)}:{encoded}\a"


def _for_kitty(encoded: str) -> Iterator[str]:
    for start in range(0, len(encoded), 4096):
        keys = "" if start else "a=T,f=100,q=2,"
        yield f"\x1b_G{keys}m={int(start + 4096 < len(encoded))};{encoded[start : start + 4096]}\x1b\\"
