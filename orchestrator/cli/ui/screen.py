"""Answers go to standard output, and everything else to standard error."""

import contextlib
import json
import os
import sys
from collections.abc import Iterable
from typing import TextIO

from rich.console import Console, RenderableType
from rich.text import Text

from orchestrator.cli.ui import drawing
from orchestrator.core.events import Usage
from orchestrator.core.result import Result
from orchestrator.data.sql.display import as_whole_table
from orchestrator.text import harmless

_MOST_PICTURES = 6
_answers: TextIO | None = None


def reserve_output() -> None:
    """Keep standard output for answers. What a team's own code or its children print goes to standard error."""
    global _answers
    with contextlib.suppress(OSError, AttributeError):
        if _answers is None:
            _answers = os.fdopen(
                os.dup(sys.stdout.fileno()), "w", encoding=sys.stdout.encoding, errors="backslashreplace"
            )
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())


def _as_text(result: Result) -> str:
    """The message has a fork's typed results as lines of JSON, which are for later steps."""
    text = result.message
    for part in result.parts:
        if part.text and part.table and part.table.is_joined:
            text = text.replace(part.text, as_whole_table(part.table), 1)
    return text


class Screen:
    def __init__(self, *, as_json: bool = False, all_to_output: bool = False) -> None:
        self.as_json = as_json
        self.console = Console(stderr=not all_to_output, markup=False, emoji=False, highlight=False)
        self.is_live = sys.stderr.isatty() and not self.console.is_dumb_terminal

    def show(self, *things: RenderableType) -> None:
        for thing in things:
            # Text is left for the terminal to wrap, so that a long path can be copied whole.
            self.console.print(thing, soft_wrap=isinstance(thing, Text))

    def note(self, text: str, style: str = "dim") -> None:
        self.console.print(drawing.plain(text, style), soft_wrap=not self.is_live)

    def banner(self, rows: Iterable[tuple[str, str]]) -> None:
        for name, value in rows:
            self.show(Text.assemble((f"{name:<10}", "dim"), drawing.plain(value)))

    def choose(self, question: str, keys: str) -> str:
        """One of `keys`, or a word that starts with it. Nothing for Ctrl-C and Ctrl-D."""
        while (typed := self.ask(question)) is not None:
            if typed and typed[0].lower() in keys and " " not in typed:
                return typed[0].lower()
        return ""

    def ask(self, question: str) -> str | None:
        """A line typed after the question was shown. None for Ctrl-C and Ctrl-D."""
        from prompt_toolkit import PromptSession
        from prompt_toolkit.input import create_input
        from prompt_toolkit.input.typeahead import clear_typeahead
        from prompt_toolkit.output import create_output

        with (keys := create_input()).raw_mode():
            keys.read_keys()
        clear_typeahead(keys)
        try:
            session = PromptSession[str](input=keys, output=create_output(sys.stderr))
            return session.prompt([("bold ansiyellow", question)]).strip()
        except (EOFError, KeyboardInterrupt):
            return None

    def answer(self, text: str) -> None:
        print(harmless(text), file=_answers, flush=True)

    def answer_with(self, drawn: RenderableType) -> None:
        Console(file=_answers, markup=False, emoji=False, highlight=False).print(drawn)

    def result(self, result: Result, seconds: float | None = None, session: Usage | None = None) -> None:
        if self.as_json:
            self.answer(json.dumps(result.to_dict()))
        elif result.parts and (_answers or sys.stdout).isatty() and not self.console.is_dumb_terminal:
            self._draw(result)
        else:
            self.answer(_as_text(result))
        for line in drawing.footer(result, seconds, session):  # a path is left whole, so that it can be copied
            self.console.print(line, soft_wrap=not self.is_live or os.sep in line.plain)

    def _draw(self, result: Result) -> None:
        from orchestrator.cli.ui import answers

        for number, part in enumerate(result.parts):
            if number:
                self.answer("")
            if part.kind == "output":
                self.answer(part.text)
            else:
                self.answer_with(answers.drawn(part, self.console.width))
        for codes in filter(None, map(answers.picture, result.artifacts[:_MOST_PICTURES])):
            print(codes, file=_answers, flush=True)
