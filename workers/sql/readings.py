"""The other results that an unsure answer shows."""

import re
from collections.abc import Iterator, Sequence

from orchestrator.plugin import one_line
from orchestrator.workers.sql.verdict import Attempt, short

_AS_SQL = "Ran this query"
_BETWEEN_CLAUSES = re.compile(r", (?=(?:joined to|where|for each|keeping|ordered by) )")


def rivalries(chosen: Attempt, others: Sequence[Attempt]) -> Iterator[str]:
    """Each other result, with the clauses in which its explanation differs from the chosen one's."""
    own = _clauses(chosen)
    for other in others:
        if table := other.outcome.table:
            rows = "; ".join(", ".join(map(short, row)) for row in table.rows[:5]) or "no rows"
            rows += f" ({table.total_rows:,} rows)" if table.total_rows > 1 else ""
            apart = ", ".join(clause for clause in _clauses(other) if clause not in own)
            yield f"Another attempt gave {one_line(rows, 200)}. It differs in this: {apart or other.query}"


def _clauses(attempt: Attempt) -> list[str]:
    """A query that is shown as SQL stays whole, as pieces of it would mislead."""
    clauses = []
    for sentence in attempt.outcome.how:
        parts = [sentence] if sentence.startswith(_AS_SQL) else _BETWEEN_CLAUSES.split(sentence)
        clauses += [part.rstrip(".") for part in parts]
    return clauses
