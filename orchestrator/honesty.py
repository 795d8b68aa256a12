"""Hold an answer against what the transcript shows was done."""

import re
from collections.abc import Iterator
from decimal import Decimal

from orchestrator.relevance import terms
from orchestrator.state import State, Turn
from orchestrator.text import FILE_NAME

_WROTE = "saved|wrote|written|created|exported|generated|stored|plotted"
_REMOVED = "deleted|removed|renamed|moved"
_DID = f"{_WROTE}|{_REMOVED}|done|completed|finished|fixed|updated|executed|ran|run|sent|calculated|computed|processed"
_CLAIM = re.compile(
    rf"\b(?:I|we)(?:'ve| have)?(?: just| now| successfully)* (?:{_DID})\b"
    rf"|\b(?:task|job|work|request|file|chart|report|thing|everything|it|\S+\.\w{{2,4}})"
    rf"(?:'s| is| was| has been)(?: now| successfully)* (?:{_DID})(?! (?:by|in \d))\b"
    rf"|^\W*(?:(?:done|completed) successfully|task (?:done|completed?))"
    rf"|^\W*(?:(?:{_WROTE}|{_REMOVED}) \S*\s?\S+\.\w{{2,4}})\b",
    re.IGNORECASE,
)
_DENIAL = re.compile(r"\b(?:not|no|never|cannot|unable|failed|could|would|can|will|if|once)\b|n't", re.IGNORECASE)
_QUESTION = re.compile(
    r"\W*(?:who|what|when|where|why|how|which|did|was|were|has|have|is|are|explain|tell|write)\b", re.IGNORECASE
)
_EMPTY_WORDS = terms(
    "again ahead analyse analyze before better change deal done fix go handle help here just make now one other out "
    "please something sort stuff take care task thing those up usual work you could would need want whatever"
)
_FIGURE = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?:[eE][-+]?\d{1,3})?")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n")
_LONGEST_CHECKED = 50_000


def is_vague(request: str) -> bool:
    """Whether it names neither an action nor an object, as "do the thing" does."""
    return terms(request) <= _EMPTY_WORDS and not re.search(r"\d|\.\w", request) and not _QUESTION.match(request)


def claims_work(turn: Turn, message: str) -> bool:
    """Whether the answer says that something was done, in a turn in which nothing ran."""
    if turn.steps_started or turn.graph.inherited or _QUESTION.match(turn.request):
        return False
    return any(_CLAIM.search(sentence) for sentence in _assertions(message))


def doubts_about(state: State, message: str) -> list[str]:
    """Warnings about files that the answer speaks of, and figures that it gives, which no step accounts for."""
    doubts = list(dict.fromkeys(_unbacked_files(state, message)))[:5]
    turn = state.turn
    is_about_data = turn.steps_started or FILE_NAME.search(turn.request)
    if is_about_data and turn.unread and (figures := _unbacked_figures(state, message)):
        doubts.append(f"No step produced {', '.join(figures[:8])}: the model gave or worked that out by itself.")
    return doubts


def _assertions(message: str) -> Iterator[str]:
    return (sentence for sentence in _SENTENCE_END.split(message[:_LONGEST_CHECKED]) if not _DENIAL.search(sentence))


def _unbacked_files(state: State, message: str) -> Iterator[str]:
    for sentence in _assertions(message):
        writes, removes = (re.search(rf"\b(?:{verbs})\b", sentence, re.IGNORECASE) for verbs in (_WROTE, _REMOVED))
        names = [path.rpartition("/")[2] for path in FILE_NAME.findall(sentence)]
        if not names or (state.turn.unread is None and not any(action.has_effects for action in state.turn.actions)):
            continue
        reported = "\n".join(_reports(state))
        present = {path.rpartition("/")[2] for path in state.turn.files}
        for name in (name for name in names if name not in reported):
            if (
                removes
                and name in present
                and re.search(
                    rf"{removes[0]}( the file)? \W?\S*{re.escape(name)}|{re.escape(name)}\W? \w+( \w+)? {removes[0]}",
                    sentence,
                )
            ):
                yield f"The answer says that {name} was {removes[0].lower()}, but no step changed it."
            elif name not in present and (
                writes or re.search(rf"\b(?:see|is in|are in) \W?\S*{re.escape(name)}", sentence, re.I)
            ):
                yield f"The answer names {name}, but no step wrote such a file."


def _reports(state: State) -> Iterator[str]:
    """Where changes to files are on record. What sandboxed code printed is no evidence; the sandbox's account is."""
    for turn in state.turns:
        yield from turn.artifacts
        yield from (warning for warning in turn.warnings if warning.startswith("Your files were changed"))
        for step in turn.graph.work():
            card = state.cards.get(step.node.send_to)
            if step.status == "done" and card and not (card.runs_code or card.writes):
                yield f"{step.node.task}\n{step.outcome.output}"


def _unbacked_figures(state: State, message: str) -> list[str]:
    """Small whole numbers are let through: they count list items as often as they report anything."""
    stated = {text: _value(text) for text in _FIGURE.findall(message[:_LONGEST_CHECKED]) if len(text) < 30}
    stated = dict(list({text: value for text, value in stated.items() if value > 10 or "." in text}.items())[:100])
    for turn in reversed(state.turns):
        if not stated:
            break
        sources = [turn.opening.message, turn.opening.date, *turn.files, *turn.warnings]
        sources += (step.outcome.text[-1_000_000:] for step in turn.graph.steps.values())
        text = "\n".join(sources)
        # "1,204" may be one figure or two.
        known = {_value(found) for found in (*_FIGURE.findall(text), *re.findall(r"\d+", text)) if len(found) < 40}
        stated = {text: value for text, value in stated.items() if not _follows_from(value, known)}
    return list(stated)


def _value(text: str) -> Decimal:
    return Decimal(text.replace(",", ""))


def _follows_from(value: Decimal, known: set[Decimal]) -> bool:
    """By rounding, also as a percentage, or in thousands or millions."""
    half = Decimal(5).scaleb(int(value.as_tuple().exponent) - 1)
    scales = (0, 2, -3, -6, -9)
    return value in known or any(abs(figure.scaleb(scale) - value) <= half for figure in known for scale in scales)
