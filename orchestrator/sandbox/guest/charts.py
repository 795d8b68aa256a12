"""A matplotlib backend that saves as a PNG each figure that code shows or leaves open without saving it."""

import itertools
import os
from typing import Any

from matplotlib import rcParams
from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

rcParams["savefig.bbox"] = "tight"  # or long labels are cut off

# Saving waits for the end of the cell, since code often saves a figure itself after showing it.
_shown: list[Any] = []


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
        return super().print_figure(*arguments, **options)
