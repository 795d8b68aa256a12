"""The queries that a model runs to see something, before it writes the one that answers.

A step's attempts share their looks, so a second opinion costs one call however many there were. An attempt is shown
another's look and its rows, but not that attempt's reasoning or answer, which it would copy.
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from orchestrator.plugin import Message
from orchestrator.workers.marks import has_plain_block, looks_in
from orchestrator.workers.sql.verdict import Trials

MOST_ROWS = 50  # that the model is shown of one look


@dataclass(frozen=True, slots=True)
class _Exchange:
    attempt: int
    reply: str
    queries: list[str]
    answer: str


@dataclass
class Looking:
    """One step's looks."""

    trials: Trials
    left: int
    _exchanges: list[_Exchange] = field(default_factory=list)
    _shown: Counter[int] = field(default_factory=Counter)  # how many of the exchanges, by attempt

    @property
    def has_looked(self) -> bool:
        return bool(self._exchanges)

    async def take(self, attempt: int, reply: str) -> bool:
        """Run the reply's looks, as far as any are left. Returns whether any was."""
        step = self.trials.step
        asked = looks_in(reply)
        queries = asked[: self.left]
        self.left -= len(queries)
        seen = [await step.look(query, partial(self._see, query)) for query in queries]
        answer = step.render(
            "sql/looked",
            seen=seen,
            not_run=len(asked) - len(queries),
            left=self.left,
            has_plain_block=has_plain_block(reply),
        )
        self._exchanges.append(_Exchange(attempt, reply, queries, answer))
        return bool(queries)

    async def take_if_new(self, attempt: int, reply: str) -> None:
        """For the replies that were asked for at once, which often begin with the same look."""
        taken: set[str] = set()
        for exchange in self._exchanges:
            taken.update(_spaced_alike(query) for query in exchange.queries)
        if any(_spaced_alike(query) not in taken for query in looks_in(reply)):
            await self.take(attempt, reply)

    def news_for(self, attempt: int) -> list[Message]:
        """The looks that its conversation does not have yet."""
        messages = []
        for exchange in self._exchanges[self._shown[attempt] :]:
            blocks = "\n".join(f"```sql look\n{query}\n```" for query in exchange.queries)
            reply = exchange.reply if exchange.attempt == attempt else blocks
            if reply:
                messages += [Message("assistant", reply), Message("user", exchange.answer)]
        self._shown[attempt] = len(self._exchanges)
        return messages

    async def _see(self, query: str) -> dict[str, Any]:
        trials = self.trials
        outcome = await trials.data.query(trials.step, query, trials.seconds, is_final=False)
        table = outcome.table
        if table is None:
            return {"error": outcome.text}
        return {
            "columns": table.columns,
            "rows": table.rows[:MOST_ROWS],
            "total_rows": table.total_rows,
            "has_private": table.private is not None,
            "warnings": outcome.warnings,
        }


def _spaced_alike(query: str) -> str:
    return " ".join(query.split())
