"""The one look of every chart. It is set on each object, as matplotlib's own settings belong to the host program."""

import io
import math
import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

COLOURS = ("#2f6fb3", "#e8883a", "#3a9d78", "#c9504f", "#8768b8", "#d4b02e", "#4fb3cf", "#d779ab", "#8c6a52", "#7b8591")
INK, FAINT, GRID = "#1f2933", "#5f6b78", "#e4e8ec"
WIDTH, HEIGHT = 9.0, 5.0  # inches
SMALL = 9.5  # points
_MARGIN = 0.25  # inches
_LEGEND_ROOM = 105  # characters
_DOTS_PER_INCH = 150
_FONT = "DejaVu Sans"  # it comes with matplotlib
# It has no Chinese, Japanese or Korean, so any installed font that does is a fallback.
_FALLBACKS = ("CJK", "Source Han", "WenQuanYi", "Droid Sans Fallback", "PingFang", "Arial Unicode", "YaHei", "Malgun")
_BOX = "\u25a1"
_LACKS_GLYPHS = "The chart shows boxes for characters that no installed font has. Install one, such as Noto Sans CJK."


class Canvas:
    """A figure, and the user's text made fit for it."""

    def __init__(self, height: float = HEIGHT) -> None:
        self.figure = Figure(figsize=(WIDTH, height), dpi=_DOTS_PER_INCH, facecolor="white", layout="constrained")
        FigureCanvasAgg(self.figure)
        self._height = height
        self._lacks_glyphs = False
        self._legend_rows = 0

    def text(self, text: str, width: int = 70, lines: int = 1) -> str:
        """Wrapped to `width` characters, and never read as a formula."""
        text = " ".join(text.split())
        known = "".join(letter if ord(letter) in _glyphs() else _BOX for letter in text)
        self._lacks_glyphs = self._lacks_glyphs or known != text
        wrapped = textwrap.wrap(known, width)
        if len(wrapped) > lines:
            rest = " ".join(wrapped[lines - 1 :])
            wrapped[lines - 1 :] = [f"{rest[: width - 1]}\u2026"]
        return "\n".join(wrapped).replace("$", r"\$")

    def panels(self, count: int, *, side_by_side: bool = False) -> list[Any]:
        if side_by_side:
            grid = self.figure.subplots(1, count, sharey=True, squeeze=False)
        else:
            grid = self.figure.subplots(count, 1, sharex=True, squeeze=False)
        for axes in grid.flat:
            axes.set_facecolor("white")
            axes.set_axisbelow(True)
            axes.spines[:].set_visible(False)
            axes.tick_params(length=0, pad=6, labelsize=SMALL, labelcolor=INK)
        return list(grid.flat)

    def label(self, axis: Any, text: str) -> None:
        axis.set_label_text(self.text(text, 45, 2), color=FAINT, fontsize=SMALL + 0.5)
        axis.labelpad = 8

    def legend(self, handles: Sequence[Any], names: Sequence[str]) -> None:
        """In rows under the title, where it covers nothing."""
        labels = [self.text(name, 40) for name in names]
        columns = min(len(labels), _LEGEND_ROOM // (max(map(len, labels)) + 7))
        self._legend_rows = math.ceil(len(labels) / columns)
        legend = self.figure.legend(
            handles, labels, loc="upper left", ncols=columns, frameon=False, fontsize=SMALL, labelcolor=INK,
            borderpad=0, borderaxespad=0, handlelength=1.4, handletextpad=0.5,
        )  # fmt: skip
        legend.set_in_layout(False)

    def finished(self, title: str, notes: Sequence[str]) -> tuple[bytes, list[str]]:
        """The PNG, with the title above and the notes below, and the notes for the user."""
        figure = self.figure
        title = self.text(title, 68, 2)
        footer = self.text(" ".join(notes), 120, 3)
        under_title = 0.4 + 0.26 * len(title.splitlines())
        above = under_title + 0.24 * self._legend_rows
        below = 0.12 + 0.19 * len(footer.splitlines())
        height = self._height + above + below
        figure.set_size_inches(WIDTH, height)
        left = _MARGIN / WIDTH
        figure.text(left, 1 - _MARGIN / height, title, va="top", fontsize=14, fontweight="bold", color=INK)
        figure.text(left, 0.12 / height, footer, va="bottom", fontsize=SMALL - 1, color=FAINT)
        figure.set_layout_engine("constrained", rect=(left, below / height, 1 - 2 * left, self._height / height))
        for legend in figure.legends:
            legend.set_bbox_to_anchor((left, 1 - under_title / height))
        for text in figure.findobj(Text):
            text.set_fontfamily(_families())
        file = io.BytesIO()
        figure.savefig(file, format="png", dpi=_DOTS_PER_INCH, facecolor="white")
        return file.getvalue(), [*notes, _LACKS_GLYPHS] if self._lacks_glyphs else list(notes)


@cache
def _families() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fallbacks = [name for name in sorted(installed) if any(part in name for part in _FALLBACKS)]
    return [_FONT, *fallbacks[:3]]


@cache
def _glyphs() -> set[int]:
    found: set[int] = set()
    for family in _families():
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        found.update(font_manager.get_font(path).get_charmap())
    return found
