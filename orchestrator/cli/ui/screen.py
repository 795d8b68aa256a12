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
from orchestrator.core.result import Result
from orchestrator.text import harmless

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
        """One of `keys`, or nothing for Ctrl-C and Ctrl-D."""
        with contextlib.suppress(EOFError, KeyboardInterrupt):
            while (
                len(key := self.console.input(drawing.plain(question, "bold yellow")).strip().lower()[:1]) != 1
                or key not in keys
            ):
                pass
            return key
        return ""

    def answer(self, text: str) -> None:
        print(harmless(text), file=_answers, flush=True)

    def answer_with(self, drawn: RenderableType) -> None:
        Console(file=_answers, markup=False, emoji=False, highlight=False).print(drawn)

    def result(self, result: Result, seconds: float | None = None) -> None:
        if self.as_json:
            self.answer(json.dumps(result.to_dict()))
        else:
            self.answer(result.message)
        self.show(*drawing.footer(result, seconds))
