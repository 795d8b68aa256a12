"""The report as one HTML page, or as Markdown."""

import re

from orchestrator.session.export.documents import environment
from orchestrator.session.export.report import MOST_ROWS, number_columns, report_of, row_count
from orchestrator.text import harmless
from orchestrator.transcript.load import Recording

_MARKUP = re.compile(r"[\\`*\[\]<|~&]|(?<![^\W_])_|_(?![^\W_])|^[#>+]|^-(?!\d)")
_TAG_OR_LINK = re.compile(r"(\\*)([<\[])")


def page(recording: Recording) -> str:
    return _render("report.html.j2", recording)


def markdown(recording: Recording) -> str:
    return _render("report.md.j2", recording)


def _render(name: str, recording: Recording) -> str:
    templates = environment()
    templates.filters |= {"plain": _plain, "inert": _inert}
    templates.globals |= {"number_columns": number_columns, "row_count": row_count, "most_rows": MOST_ROWS}
    return harmless(templates.get_template(name).render(report=report_of(recording)))


def _plain(text: str) -> str:
    """One line that Markdown shows as it is."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(harmless(text).split()))


def _inert(prose: str) -> str:
    """Markdown that keeps its emphasis, lists and tables, but brings in no tag, link or picture."""
    return _TAG_OR_LINK.sub(r"\1\1\\\2", harmless(prose))
