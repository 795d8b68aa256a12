"""An answer's parts as the page shows them: where code printed a DataFrame, there is a table."""

from collections.abc import Iterator, Sequence

from orchestrator.core.answer import Part
from orchestrator.core.events import PrintedTable
from orchestrator.session.export.documents import TurnSection


def parts_in(section: TurnSection) -> list[Part]:
    printed: list[PrintedTable] = []
    for step in section.turn.graph.work():
        for each in (step, *(step.children or ())):
            printed += each.outcome.printed
    parts: list[Part] = []
    for part in section.result.parts:
        parts += _split(part.text, printed) if printed and part.kind == "output" else [part]
    return parts


def _split(text: str, printed: Sequence[PrintedTable]) -> Iterator[Part]:
    while found := [each for each in printed if each.text in text]:
        # The text of a frame's first rows may open that of the whole frame.
        first = min(found, key=lambda each: (text.index(each.text), -len(each.text)))
        before, _, text = text.partition(first.text)
        if before.strip():
            yield Part("output", before.strip("\n"))
        yield Part("table", first.text, first.table)
    if text.strip():
        yield Part("output", text.strip("\n"))
