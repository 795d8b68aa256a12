"""The two ways of asking a model for a query: with the whole schema, or in the short form for a small model."""

import re
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol

from orchestrator.plugin import Data, Message, Scored, StepContext
from orchestrator.workers.sql.vocabulary import Vocabulary

_FORMS = ("direct", "steps", "tables")  # the attempts take them in turn
_FEWEST_RECALLED = 2  # earlier questions, with their queries
_FORGOTTEN_AT_ONCE = 4  # a window that moved with every question would never be in the prompt cache


class Asking(Protocol):
    @property
    def schema(self) -> dict[str, Any]: ...

    @property
    def system(self) -> str: ...

    @property
    def question(self) -> Message:
        """As follow-ups recall it."""

    def conversation(self, attempt: int) -> list[Message]: ...

    def must_vary(self, attempt: int) -> bool:
        """Whether an earlier attempt was asked in the same words."""

    def as_recalled(self, query: str) -> str:
        """The reply that follow-ups are shown."""

    async def as_own(self, query: str) -> str:
        """The same for a query that the model did not write."""

    async def completed(self, query: str) -> tuple[str, bool]:
        """The query to run, and whether a filter in it lists all of a column's values."""


async def asking_for(step: StepContext, data: Data, looks: int = 0) -> "FullAsking | ShortAsking":
    room = step.model_profile.schema.within(step.window)
    if step.model_profile.writes_short_queries:
        return ShortAsking(step, data, await step.look("outline", partial(data.outline, step, room)))
    return FullAsking(step, await step.look("tables", partial(data.schema, step, room)), looks)


@dataclass(frozen=True)
class FullAsking:
    step: StepContext
    schema: dict[str, Any]
    looks: int

    @property
    def system(self) -> str:
        return self.step.render("sql/system", looks=self.looks)

    @property
    def question(self) -> Message:
        return Message("user", self.step.render("sql/question", form=_FORMS[0], schema=None))

    def conversation(self, attempt: int) -> list[Message]:
        question = self.step.render("sql/question", form=_FORMS[attempt % len(_FORMS)], schema=self.schema)
        first, *rest = *_recalled(self.step), Message("user", question)
        tables = self.step.render("sql/tables", **self.schema)
        return [Message("user", f"{tables}\n{first.content}"), *rest]

    def must_vary(self, attempt: int) -> bool:
        return attempt >= len(_FORMS)

    def as_recalled(self, query: str) -> str:
        return f"```sql\n{query}\n```"

    async def as_own(self, query: str) -> str:
        return self.as_recalled(query)

    async def completed(self, query: str) -> tuple[str, bool]:
        return query, False


@dataclass(frozen=True)
class ShortAsking:
    step: StepContext
    data: Data
    schema: dict[str, Any]

    @cached_property
    def system(self) -> str:
        return self.step.render("sql/short", **self.schema)

    @cached_property
    def question(self) -> Message:
        previous = ""
        if self.step.memory:
            last_line = self.step.memory[-1][0].content.rpartition("\n")[2]
            previous = last_line.removeprefix("Now: ")
        text = self.step.render("sql/short_question", previous=previous, **self.schema)
        for file in sorted(self.schema["files"], key=len, reverse=True):
            text = text.replace(file, self.schema["files"][file])
        return Message("user", text)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.schema["names"])

    def conversation(self, attempt: int) -> list[Message]:
        return [*self._examples(), *_recalled(self.step), self.question]

    def shows_something_like(self, text: str) -> bool:
        """Whether a word of `text` begins like one in a name of the schema, or in a value that the question matched."""
        shown = " ".join([*self.schema["names"], *self.schema["matches"]])
        return not _stems(text).isdisjoint(_stems(shown))

    def _examples(self) -> list[Message]:
        """The date and the kept questions change often, so they come after the part of the prompt that is saved."""
        messages: list[Message] = []
        for exchange in self.step.render_examples("sql/short_today", **self.schema):
            messages += exchange
        for kept in self.schema.get("kept", ()):
            messages += [Message("user", kept["ask"]), Message("assistant", kept["sql"])]
        return messages

    def must_vary(self, attempt: int) -> bool:
        return attempt > 0

    def as_recalled(self, query: str) -> str:
        return query

    async def as_own(self, query: str) -> str:
        return str(await self.step.look("short form", partial(self.data.shortened, self.step, query)))

    async def scored(self, opening: str) -> Scored:
        grammar = self.vocabulary.grammar(opening)
        return await self.step.ask_with_odds(self.system, self.conversation(0), grammar=grammar, opening=opening)

    async def completed(self, query: str) -> tuple[str, bool]:
        found = await self.step.look("query", partial(self.data.inspect, self.step, query))
        return found["repaired"] or query, found["filters_nothing"]


def _recalled(step: StepContext) -> list[Message]:
    oldest = max(0, len(step.memory) - _FEWEST_RECALLED) // _FORGOTTEN_AT_ONCE * _FORGOTTEN_AT_ONCE
    return [message for exchange in step.memory[oldest:] for message in exchange]


def _stems(text: str) -> set[str]:
    """The first four letters of each word that has so many."""
    return {word[:4] for word in re.findall(r"[^\W_]{4,}", text.casefold())}
