"""Hold an answer against what the transcript shows was done."""

import re
from collections.abc import Iterator
from decimal import Decimal

from orchestrator.core.graph import StepState
from orchestrator.core.mentions import files_missing
from orchestrator.core.state import State, Turn
from orchestrator.text import FILE_NAME

_FIGURE = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?:[eE][-+]?\d{1,3})?")
_LONGEST_CHECKED = 50_000
_MOST_FIGURES = 100


def ungrounded_claims(state: State, message: str) -> list[str]:
    """Warnings about files that the answer names, and figures that it gives, which nothing on record accounts for."""
    turn = state.turn
    warnings = [f"The answer names {name}, but no step wrote such a file." for name in _unbacked_files(state, message)]
    is_retold = turn.consultation.reply or any(_retells(state, step) for step in turn.graph.work())
    is_about_data = turn.jobs.steps_started or FILE_NAME.search(turn.request)
    if not (is_about_data and is_retold):
        return warnings
    figures = _unbacked_figures(state, message)
    if figures:
        warnings.append(f"No step produced {', '.join(figures[:8])}: the model gave or worked that out by itself.")
    return warnings


def _retells(state: State, step: StepState) -> bool:
    """Whether it is a model's prose about other steps' results, and so no source for a figure."""
    card = state.cards.get(step.node.send_to)
    return bool(card and card.writes and step.node.links)


def _unbacked_files(state: State, message: str) -> list[str]:
    turn = state.turn
    could_write = turn.jobs.steps_started and (
        turn.consultation.reply or any(action.has_effects for action in turn.actions)
    )
    if not could_write or turn.opening.more_files:
        return []
    reported = "\n".join(_reports(state))
    unknown = files_missing(message[:_LONGEST_CHECKED], turn.files)
    names = [path.rpartition("/")[2] for path in unknown]
    return [name for name in names if name not in reported]


def _reports(state: State) -> Iterator[str]:
    """Where files are on record. What sandboxed code printed is no evidence; the sandbox's account is."""
    for turn in state.turns:
        yield from (*turn.artifacts, *turn.warnings)
        for step in turn.graph.work():
            card = state.cards.get(step.node.send_to)
            if step.status == "done" and card and not (card.runs_code or card.writes):
                yield f"{step.node.task}\n{step.outcome.output}"


def _unbacked_figures(state: State, message: str) -> list[str]:
    unbacked = _figures_stated(message)
    for turn in reversed(state.turns):
        if not unbacked:
            break
        known = _figures_in("\n".join(_sources(state, turn)))
        unbacked = [text for text in unbacked if not _follows_from(_value(text), known)]
    return unbacked


def _figures_stated(message: str) -> list[str]:
    """Small whole numbers are let through: they count list items as often as they report anything."""
    stated = []
    for text in dict.fromkeys(_FIGURE.findall(message[:_LONGEST_CHECKED])):
        if len(text) < 30 and (_value(text) > 10 or "." in text):
            stated.append(text)
    return stated[:_MOST_FIGURES]


def _sources(state: State, turn: Turn) -> Iterator[str]:
    """The texts of a turn that an answer may take a figure from."""
    yield from (turn.opening.message, turn.opening.date, *turn.files, *turn.warnings)
    for step in turn.graph.steps.values():
        outcome = step.outcome
        if not _retells(state, step):
            yield outcome.text[-1_000_000:]
        if outcome.table:
            yield f"{outcome.how} {outcome.table.rows}"


def _figures_in(text: str) -> set[Decimal]:
    found = _FIGURE.findall(text) + re.findall(r"\d+", text)  # "1,204" may be one figure or two
    return {_value(figure) for figure in found if len(figure) < 40}


def _value(text: str) -> Decimal:
    return Decimal(text.replace(",", ""))


def _follows_from(value: Decimal, known: set[Decimal]) -> bool:
    """By rounding, also as a percentage, or in thousands or millions."""
    half = Decimal(5).scaleb(int(value.as_tuple().exponent) - 1)
    scales = (0, 2, -3, -6, -9)
    return value in known or any(abs(figure.scaleb(scale) - value) <= half for figure in known for scale in scales)
