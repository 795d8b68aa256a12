"""A matplotlib backend that saves as a PNG each figure that code shows or leaves open without saving it."""

import itertools
import os
import warnings
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

rcParams["savefig.bbox"] = "tight"  # or long labels are cut off
# The default font has no Chinese, Japanese or Korean, so any installed font that does is a fallback.
_FALLBACKS = ("CJK", "Source Han", "WenQuanYi", "Droid Sans Fallback", "PingFang", "Arial Unicode", "YaHei")
_installed = {font.name for font in font_manager.fontManager.ttflist}
rcParams["font.family"] = ["sans-serif", *sorted(name for name in _installed if any(s in name for s in _FALLBACKS))[:3]]

# Saving waits for the end of the cell, since code often saves a figure itself after showing it.
_shown: list[Any] = []
_notes: set[str] = set()


def take_notes() -> list[str]:
    notes = list(_notes)
    _notes.clear()
    return notes


def close_all(*, save: bool) -> None:
    from matplotlib import pyplot

    try:
        FigureManager.pyplot_show()
        for figure in _shown if save else ():
            if any(axes.has_data() for axes in figure.axes) and not getattr(figure, "was_saved", False):
                names = (f"chart-{count}.png" for count in itertools.count(1))
                figure.savefig(next(name for name in names if not os.path.lexists(name)))
    finally:
        _shown.clear()
        pyplot.close("all")


class FigureManager(FigureManagerBase):  # type: ignore[misc,unused-ignore]
    @classmethod
    def pyplot_show(cls, **_: Any) -> None:
        from matplotlib._pylab_helpers import Gcf

        for manager in Gcf.get_all_fig_managers():
            manager.show()

    def show(self) -> None:
        _shown.append(self.canvas.figure)


class FigureCanvas(FigureCanvasAgg):  # type: ignore[misc]
    manager_class = FigureManager

    def print_figure(self, *arguments: Any, **options: Any) -> Any:
        self.figure.was_saved = True
        with warnings.catch_warnings(record=True, action="always") as caught:
            saved = super().print_figure(*arguments, **options)
        if any(str(warning.message).startswith("Glyph ") for warning in caught):
            _notes.add(
                "A chart shows boxes for characters that its font lacks. Install a font with them, such as Noto."
            )
        return saved
