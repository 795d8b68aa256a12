"""Draw a table as a PNG. Exported scripts carry this package, so it imports nothing else of ours."""

import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .chart import CannotDraw, Chart, Column, Drawn

__all__ = ["CannotDraw", "Chart", "Column", "Drawn", "draw", "load"]

_ONE_AT_A_TIME = threading.Lock()  # matplotlib's fonts are shared among threads


def draw(chart: Chart, rows: Iterable[Sequence[Any]]) -> Drawn:
    """Raises CannotDraw if the rows hold nothing that this kind of chart can show."""
    drawn = load()
    with _ONE_AT_A_TIME:
        return drawn(chart, list(rows))


def load() -> Callable[[Chart, Sequence[Sequence[Any]]], Drawn]:
    """Import matplotlib, which takes a second."""
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # it announces that it builds a cache
    from .figures import drawn

    return drawn
