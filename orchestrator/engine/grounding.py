"""Hold an answer against what the transcript shows was done."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from orchestrator.core.graph import StepState
from orchestrator.core.mentions import files_missing
from orchestrator.core.state import State, Turn
from orchestrator.engine.arithmetic import Figure, Pair, groups_in_table, groups_in_text, is_worked_out, pairs_of
from orchestrator.text import FILE_NAME

_FIGURE = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?:[eE][-+]?\d{1,3})?")
_DATE = re.compile(r"\b(?:19|20)\d\d(?:-\d\d){0,2}\b(?![.,]\d)")
_PERCENT_SIGN = re.compile(r"\s?%")
_LONGEST_CHECKED = 50_000
_LATEST_RESULTS = 6  # whose figures an answer may have worked with
_MOST_FIGURES = 100


def ungrounded_claims(state: State, message: str, *, is_retold: bool = False) -> list[str]:
    """Warnings about files that the answer names, and figures that it gives, which nothing on record accounts for."""
    turn = state.turn
    warnings = [f"The answer names {name}, but no step wrote such a file." for name in _unbacked_files(state, message)]
    is_retold = is_retold or bool(turn.consultation.reply) or any(_retells(state, step) for step in turn.graph.work())
    is_about_data = turn.jobs.steps_started or FILE_NAME.search(turn.request)
    if not (is_about_data and is_retold):
        return warnings
    figures = _unbacked_figures(state, state.turns, message)
    if figures:
        warnings.append(f"No step produced {', '.join(figures[:8])}: the model gave or worked that out by itself.")
    return warnings


def figures_absent(data: object, text: str) -> list[str]:
    """The numbers among JSON values that `text` does not hold, even rounded."""
    known = _figures_in(text)
    return [str(number) for number in _numbers_in(data) if not _follows_from(abs(Decimal(str(number))), known)]


def _numbers_in(data: object) -> Iterator[float]:
    if isinstance(data, dict | list):
        for inner in data.values() if isinstance(data, dict) else data:
            yield from _numbers_in(inner)
    elif isinstance(data, int | float) and not isinstance(data, bool):
        yield data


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


def reports_results(state: State, turn: Turn) -> bool:
    """Whether the answer of a turn in which nothing ran gives figures, and earlier turns account for them all."""
    message = _DATE.sub("", turn.ending.message) if turn.ending else ""
    earlier = [each for each in state.turns if each.number < turn.number and each.jobs.steps_started]
    return bool(_figures_stated(message)) and not _unbacked_figures(state, earlier, message)


def _unbacked_figures(state: State, turns: Sequence[Turn], message: str) -> list[str]:
    unbacked = _figures_stated(message)
    for turn in reversed(turns):
        if not unbacked:
            return []
        known = _figures_in("\n".join(_sources(state, turn)))
        unbacked = [text for text in unbacked if not _follows_from(_value(text), known)]
    return not_worked_out(message, unbacked, list(_groups_in_results(state, turns)))


def not_worked_out(message: str, unbacked: list[str], groups: list[list[Pair]]) -> list[str]:
    """Those that follow neither from the message's backed figures nor from `groups`. One may build on another."""
    text = _DATE.sub(" ", message[:_LONGEST_CHECKED])
    mentions = [found for found in _FIGURE.finditer(text) if len(found[0]) < 30][:_MOST_FIGURES]
    left = list(unbacked)
    for index, found in enumerate(mentions):
        if found[0] not in left:
            continue
        before = [float(_value(each[0])) for each in mentions[:index] if each[0] not in left]
        after = [float(_value(each[0])) for each in mentions[index + 1 :] if each[0] not in left]
        value = _value(found[0])
        unit = float(Decimal(1).scaleb(int(value.as_tuple().exponent)))
        figure = Figure(float(value), unit, bool(_PERCENT_SIGN.match(text, found.end())))
        if unit and is_worked_out(figure, [*groups_in_text(before, after), *groups]):
            left.remove(found[0])
    return left


def _groups_in_results(state: State, turns: Sequence[Turn]) -> Iterator[list[Pair]]:
    """Those of each table, and the pairs among all the short results."""
    outcomes = []
    for turn in turns:
        outcomes += [step.outcome for step in turn.graph.work() if step.status == "done" and not _retells(state, step)]
    loose: list[float] = []
    for outcome in outcomes[-_LATEST_RESULTS:]:
        if outcome.table and outcome.table.total_rows > 1:
            yield from groups_in_table(outcome.table)
        else:
            printed = _FIGURE.findall(_DATE.sub(" ", outcome.output[-_LONGEST_CHECKED:]))
            loose += [float(_value(text)) for text in printed[-_MOST_FIGURES:]]
    yield pairs_of(loose[-2:])
    yield pairs_of(loose)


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
