"""Compare attempts by what they came to."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from orchestrator.plugin import Outcome, one_line

_AS_SQL = "Ran this query"
_BETWEEN_CLAUSES = re.compile(r", (?=(?:joined to|where|for each|keeping|ordered by) )")


@dataclass(frozen=True, slots=True)
class Attempt:
    query: str
    outcome: Outcome
    was_amended: bool = False

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        """The higher, the more it is to be believed."""
        outcome = self.outcome
        return outcome.error is None, outcome.check != "disputed", not outcome.missing


def agreed(attempts: Sequence[Attempt]) -> Attempt | None:
    """Of two that agree, the one that no check objects to, and then the one with more columns."""
    for pair in combinations(attempts, 2):
        if _agree(*pair):
            return max(pair, key=lambda each: (each.rank, len(each.outcome.table.columns) if each.outcome.table else 0))
    return None


def rivalries(chosen: Attempt, others: Sequence[Attempt]) -> Iterator[str]:
    """Each other result, with the clauses in which its explanation differs from the chosen one's."""
    own = _clauses(chosen)
    for other in others:
        if other.outcome.missing:
            yield f"Another attempt gave no result. {other.outcome.text}"
        elif table := other.outcome.table:
            rows = "; ".join(", ".join(map(_short, row)) for row in table.rows[:5]) or "no rows"
            rows += f" ({table.total_rows:,} rows)" if table.total_rows > 1 else ""
            apart = ", ".join(clause for clause in _clauses(other) if clause not in own)
            yield f"Another attempt gave {one_line(rows, 200)}. It differs in this: {apart or other.query}"


def _agree(one: Attempt, other: Attempt) -> bool:
    """Columns may have other names and another order, and one result may have columns to spare."""
    first, second = one.outcome.table, other.outcome.table
    if not (first and second):
        return one.outcome.missing and other.outcome.missing
    if one.query.split() == other.query.split():
        return True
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


def _clauses(attempt: Attempt) -> list[str]:
    """A query that is shown as SQL stays whole, as pieces of it would mislead."""
    clauses = []
    for sentence in attempt.outcome.how:
        parts = [sentence] if sentence.startswith(_AS_SQL) else _BETWEEN_CLAUSES.split(sentence)
        clauses += [part.rstrip(".") for part in parts]
    return clauses
