"""Find a value that a model wrote into a step after it had read an earlier result.

Such a value is fixed in the recording, so the step is right only while that result stays as it was. Nothing records
where a model got a value, so this goes by the values themselves, and errs towards finding one.
"""

import datetime
import re
from dataclasses import dataclass
from pathlib import Path

from orchestrator.core.graph import StepState
from orchestrator.core.state import Turn
from orchestrator.session.literals import Literals, literals_in, numbers_in
from orchestrator.session.needed import names_bound, names_needed
from orchestrator.session.recipe import RecordedAction
from orchestrator.text import one_line

# Code is full of these whatever the data: positions, percentages and units of time.
_EVERYDAY = frozenset({0, 1, 2, 7, 12, 24, 60, 100, 365, 1000, 3600, 1e6})
_WORD = re.compile(r"[^\W\d_]{3,}")
_LONGEST_READ = 20_000  # characters from each end of a result; a prompt holds no more


@dataclass(frozen=True, slots=True)
class Seen:
    """An earlier result, which the author of a step could have read."""

    turn: int
    step: StepState
    actions: tuple[RecordedAction, ...]  # what gave it
    text: str

    @property
    def name(self) -> str:
        return f"step {self.step.node.id} of turn {self.turn}"


class Borrowing:
    """One recorded action, and those of its values that neither the user nor the files' structure account for."""

    def __init__(self, action: RecordedAction, turn: Turn, item: str | None) -> None:
        self._action, self._turn = action, turn
        said = "\n".join([turn.request, turn.intent, turn.opening.notes, item or ""]).casefold()
        names = {name.casefold() for table in turn.catalogue.tables for name in table.names}
        names.update(name.casefold() for name in turn.files)
        self._known_words = _words(said) | _words(" ".join(names))

        found = literals_in(action)
        given = _forms(numbers_in(said))
        texts = {text for text in found.texts if text.strip().casefold() not in said and text.casefold() not in names}
        for text in found.texts - texts:
            given |= numbers_in(text)
        self._own = Literals(texts, found.numbers - given, found.operands - given, found.is_constant)

    def taken_from(self, seen: Seen, today: str | None, *, is_input: bool) -> str | None:
        """A value that came from `seen` and may no longer hold. `today` is that result now, if it is known.

        `is_input` says that the step was planned to build on it.
        """
        old = _readable(seen.text)
        new = None if today is None else _readable(today)
        earlier = Literals()  # what was spelt out before the result existed did not come from it
        for action in seen.actions:
            found = literals_in(action)
            earlier.texts |= found.texts
            earlier.operands |= found.operands
        if seen.step.outcome.table:
            earlier.texts.update(seen.step.outcome.table.columns)

        texts = sorted(self._own.texts - earlier.texts)
        numbers = sorted(self._own.numbers - earlier.operands)
        for number in numbers:
            if self._is_copied(number, old, new):
                return f"{number:.15g}"
        known_words = self._known_words | _words(" ".join(earlier.texts))
        for text in texts:
            if _is_quoted(text, old, new, known_words):
                return repr(one_line(text, 60))
        if self._could_only_know_from(seen, is_input):
            for number in numbers:
                if number in self._own.operands and number not in _EVERYDAY:
                    return f"{number:.15g}"
        if is_input and self._own.is_constant and texts:
            return repr(one_line(texts[0], 60))
        return None

    def _is_copied(self, number: float, old: str, new: str | None) -> bool:
        """Whether it stood in the old result, perhaps rounded or as a rate, and stands there no longer."""
        is_operand = number in self._own.operands
        if not is_operand and number < 10 and number.is_integer():
            return False
        if number in _EVERYDAY:
            if new is None:
                return numbers_in(old) == {number}
            return number in numbers_in(old) - numbers_in(new)
        kept_lines = set((new or "").split("\n"))
        lines = [line for line in old.split("\n") if _follows(number, numbers_in(line), is_operand)]
        if not lines or not kept_lines.isdisjoint(lines):
            return False
        # A year in a date stays right while the result has it, wherever it has moved.
        return is_operand or number not in numbers_in(new or "")

    def _could_only_know_from(self, seen: Seen, is_input: bool) -> bool:
        """Whether any number that nothing else explains must have been worked out from the result."""
        if self._action.kind != "python":
            return is_input
        live = {seen.step.node.variable}
        for action in seen.actions:
            if action.kind == "python":
                live |= names_bound(action.text)
        if live & names_needed(self._action.text):
            return False
        return is_input or (self._own.is_constant and seen.turn == self._turn.number - 1)


def is_input(turn: Turn, seen: Seen, step: StepState) -> bool:
    """Whether it is a prerequisite, or had been shown to the Planner that planned the step."""
    key = seen.step.node.key
    if any(link.key == key for link in step.node.links):
        return True
    return seen.turn == turn.number and turn.planned_in.get(key, 0) < turn.planned_in.get(step.node.key, 0)


def could_be_read(turn: Turn, seen: Seen, step: StepState) -> bool:
    """The list that a step forks over does not count, since each element has actions of its own."""
    if turn.opening.pick:
        return (seen.turn, seen.step.node.id) < turn.opening.pick.written_in
    if seen.step.node.key == step.node.for_each:
        return False
    is_remembered = seen.turn < turn.number or seen.step.node.send_to == step.node.send_to
    return is_remembered or is_input(turn, seen, step)


def is_as_read(path: Path, date: str) -> bool:
    """Whether the file still has the date that a step recorded for it."""
    try:
        return int(path.stat().st_mtime) == datetime.datetime.fromisoformat(date).timestamp()
    except (OSError, ValueError):
        return False


def _is_quoted(text: str, old: str, new: str | None, known_words: set[str]) -> bool:
    places = _count(text, old)
    if places == 1:  # a row's label, picked for figures that have changed
        return True
    if new is None:
        return _count(old, text) > 0
    if places and not _count(text, new):
        return True
    gone = _words(old) - _words(new) - known_words
    return not gone.isdisjoint(_words(text))


def _count(part: str, text: str) -> int:
    part = part.strip()
    if not any(character.isalnum() for character in part) or part not in text:
        return 0
    return len(re.findall(rf"(?<!\w){re.escape(part)}(?!\w)", text))


def _follows(number: float, shown: set[float], is_operand: bool) -> bool:
    if number in shown:
        return True
    digits = len(f"{number:.15g}".partition(".")[2])
    if (digits or number >= 100) and any(round(each, digits) == number for each in shown):
        return True
    return is_operand and number in _forms(shown)


def _forms(numbers: set[float]) -> set[float]:
    """With the factors that code makes of a percentage or a rate: 10 gives 0.1, 0.9 and 1.1."""
    forms = set(numbers)
    for number in numbers:
        for rate in (number / 100, number):
            if 0 < rate < 1:
                forms.update(round(form, 10) for form in (rate, 1 - rate, 1 + rate))
    return forms


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _readable(text: str) -> str:
    if len(text) <= 2 * _LONGEST_READ:
        return text
    return f"{text[:_LONGEST_READ]}\n{text[-_LONGEST_READ:]}"
