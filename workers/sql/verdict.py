"""What every way of deciding on a query works with: attempts, their comparison, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from orchestrator.plugin import Check, Data, Message, Outcome, Reading, ResultTable, StepContext


@dataclass(frozen=True, slots=True)
class Attempt:
    query: str  # as it ran; empty if the model said that the data lacks something
    outcome: Outcome
    reply: str = ""  # what follow-ups recall the model to have written, if not `query` in a block
    was_amended: bool = False
    cannot: str = ""  # what the model said that it left undone

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        """The higher, the more it is to be believed."""
        outcome = self.outcome
        return outcome.error is None, outcome.check != "disputed", not outcome.missing

    @property
    def recalled(self) -> Message:
        return Message("assistant", self.reply or f"```sql\n{self.query}\n```")


@dataclass(frozen=True, slots=True)
class Verdict:
    chosen: Attempt
    rivals: Sequence[Attempt] = ()  # likeliest first; those with no table, or with one already shown, are passed over
    check: Check = "unchecked"  # an objection to the chosen query, or a doubt about a file, still makes it `disputed`
    warnings: Sequence[str] = ()  # why it is disputed


@dataclass(frozen=True, slots=True)
class Trials:
    """Tries queries for one step. A trial is checked and recorded, but not explained or kept."""

    step: StepContext
    data: Data
    seconds: float
    _outcomes: dict[str, Outcome] = field(default_factory=dict)  # by query, so that each is tried once

    async def run(self, query: str) -> Outcome:
        step = self.step
        if query not in self._outcomes:
            trial = partial(self.data.query, step, query, self.seconds, is_final=False)
            self._outcomes[query] = await step.act("trial", query, trial)
        return self._outcomes[query]

    async def as_reading(self, query: str, chosen: str) -> Reading | None:
        """With its `how`, and how it differs from the `chosen` query. None if it no longer runs."""
        step = self.step
        outcome = await step.act("trial", query, lambda: self.data.rival(step, query, chosen, self.seconds))
        return outcome.readings[0] if outcome.readings else None


def lacking(what: str, schema: dict[str, Any]) -> Attempt:
    """The attempt of a model that finds nothing on `what` in the tables."""
    return Attempt("", Outcome(with_unread(f"The tables hold nothing on {what}.", schema), missing=True))


def with_unread(sentence: str, schema: dict[str, Any]) -> str:
    return " ".join([sentence, *(f"Not read: {why}" for why in schema["unread"])])


def agree(one: Attempt, other: Attempt) -> bool:
    first, second = one.outcome.table, other.outcome.table
    if not (first and second):
        return one.outcome.missing and other.outcome.missing
    return one.query.split() == other.query.split() or same_result(first, second)


def same_result(first: ResultTable, second: ResultTable) -> bool:
    """Columns may have other names and another order, and one result may have columns to spare."""
    first, second = first.for_user, second.for_user
    if first.total_rows != second.total_rows:
        return False
    narrow, wide = sorted((_columns(first.rows), _columns(second.rows)), key=len)
    matched = [next((each for each in wide if sorted(each) == sorted(column)), None) for column in narrow]
    if None in matched:
        return False
    rows, other_rows = list(zip(*narrow, strict=True)), list(zip(*filter(None, matched), strict=True))
    return sorted(rows) == sorted(other_rows) and not (len(rows) > 2 and rows != other_rows == rows[::-1])


def _columns(rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    return [[_short(cell) for cell in column] for column in zip(*rows, strict=True)]


def _short(cell: Any) -> str:
    """Rounded, since one query may round and another not."""
    if isinstance(cell, float):
        return str(round(cell, 2) if abs(cell) >= 1 else float(f"{cell:.3g}")).removesuffix(".0")
    return str(cell)
