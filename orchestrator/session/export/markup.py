"""Markdown and code as HTML, for the exports and the web page. Text from files and models stays text."""

from functools import cache
from typing import TYPE_CHECKING

from markupsafe import Markup

from orchestrator.text import harmless

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

LONGEST_RENDERED = 100_000  # characters; longer text is shown as it is
_LANGUAGES = ("python", "bash", "sql", "json", "yaml")


@cache
def parser() -> "MarkdownIt":
    """With no HTML, no pictures, and no entities, which could spell a control character. Line breaks are kept."""
    from markdown_it import MarkdownIt

    options = {"html": False, "breaks": True, "highlight": lambda text, language, _: str(highlighted(text, language))}
    return MarkdownIt("commonmark", options).enable("table").disable(["image", "entity", "link", "reference"])


def markdown(text: str) -> Markup:
    """A link is left as it was written, so that its address is never hidden behind other words."""
    if len(text) > LONGEST_RENDERED:
        return Markup("<pre>{}</pre>").format(harmless(text))
    return Markup(parser().render(harmless(text)))


def highlighted(code: str, language: str) -> Markup:
    if language not in _LANGUAGES or len(code) > LONGEST_RENDERED:
        return Markup.escape(harmless(code))
    from pygments import highlight
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import get_lexer_by_name

    return Markup(highlight(harmless(code), get_lexer_by_name(language), HtmlFormatter(nowrap=True)).rstrip("\n"))
