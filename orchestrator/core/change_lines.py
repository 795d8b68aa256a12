"""What a rerun found changed, in words, for the terminal and the page."""

from decimal import Decimal
from typing import Any

from orchestrator.core.answer import cell_text
from orchestrator.core.events.changes import Changes, FigureChange
from orchestrator.text import counted, some

_MOST_SHOWN = 12
_FILE_HEADINGS = {"changed": "Changed", "added": "Now also read", "dropped": "No longer read"}


def change_lines(changes: Changes) -> list[str]:
    """The unread files are left out, since the turn has a warning for them."""
    lines = []
    for change, heading in _FILE_HEADINGS.items():
        paths = [file.path for file in changes.files if file.change == change]
        if paths:
            lines.append(f"{heading}: {some(paths)}")
    lines += map(_figure_line, changes.figures[:_MOST_SHOWN])
    more = len(changes.figures[_MOST_SHOWN:]) + changes.more_figures
    if more:
        lines.append(f"and {counted(more, 'more figure')}")
    if not changes.figures:
        lines.append("None of the results that were worked out again has changed.")
    return lines


def _figure_line(figure: FigureChange) -> str:
    place = ", ".join(filter(None, [f"Step {figure.step}", figure.label]))
    return f"{place}: from {_shown(figure.before, figure.is_code)} to {_shown(figure.after, figure.is_code)}"


def _shown(value: Any, is_code: bool) -> str:
    text = cell_text(value, 80)
    if is_code or type(value) not in (int, float) or not 1000 <= abs(value) < 1e16:
        return text
    return f"{Decimal(text):,}"
