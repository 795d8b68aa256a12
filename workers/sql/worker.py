"""A worker that answers from the catalogue's tables, and believes a result only once two attempts give it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.plugin import Data, Folders, Message, Outcome, StepContext, Worker
from orchestrator.workers.sql.agreement import Attempt, agreed, rivalries
from orchestrator.workers.sql.replies import FORMS, grammar, read_reply

_FEWEST_RECALLED = 2  # earlier questions, with their queries
_FORGOTTEN_AT_ONCE = 4  # a window that moved with every question would never be in the prompt cache
_MOST_TIED = 5
_ALONE = "Only one attempt gave a result. The others wrote queries that did not run."


class SqlWorker(Worker):
    description = (
        "Answers a question from the tables, with SQL: any count, total, mean, share, ranking, list or lookup. "
        "It finds the tables itself."
    )
    options_schema: ClassVar[dict[str, Any]] = Data.options_schema | {
        "attempts": {"type": "integer", "minimum": 1, "maximum": 9}
    }
    reads = "tables"
    single_call = True
    repeatable = True
    supports_dry_run = True

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        self.data = Data(options)
        self.secrets = self.data.secrets
        self.acts = not self.approve  # a team that wants to be asked is asked before the first attempt
        self.is_portable = "databases" not in options
        self._seconds = self.timeout or 60

    async def prepare(self, folders: Folders) -> None:
        await self.data.prepare(folders)

    async def check(self) -> list[str]:
        return await self.data.check()

    async def close(self) -> None:
        await self.data.close()

    async def run(self, step: StepContext) -> Outcome:
        refusal = step.out_of_reach()
        if refusal and "databases" not in self.options:  # a database may be a file that lies elsewhere
            return refusal
        room = step.model_profile.schema.within(step.window)
        schema = await step.look("tables", lambda: self.data.schema(step, room))
        if not schema["tables"]:
            return Outcome(" ".join(["There is no table here.", *map(_unread, schema["unread"])]), missing=True)

        attempts: list[Attempt] = []
        for number in range(self.options.get("attempts", 3)):
            attempts.append(await self._attempt(step, schema, number, attempts))
            if attempts[-1].outcome.failure or agreed(attempts):
                break
        shared = agreed(attempts)
        lacking = [attempt for attempt in attempts if attempt.outcome.missing]
        chosen = shared or max(lacking or attempts, key=lambda attempt: (attempt.rank, not attempt.was_amended))
        if chosen.outcome.missing and chosen.outcome.error:
            return Outcome(chosen.outcome.error, missing=True)
        if not chosen.outcome.table:
            return chosen.outcome

        outcome = await self.redo(step, "sql", chosen.query)
        if outcome.error:
            return outcome
        question = Message("user", step.render("sql/question", form=FORMS[0], schema=None))
        outcome = replace(outcome, memory=(question, Message("assistant", f"```sql\n{chosen.query}\n```")))
        if shared and not lacking:
            return outcome if outcome.check == "disputed" else replace(outcome, check="confirmed")
        others = [await self._explained(step, each) for each in (lacking if shared else attempts) if each is not chosen]
        if rivals := tuple(rivalries(Attempt(chosen.query, outcome), others)):
            return replace(outcome, check="disputed", warnings=(*rivals, *outcome.warnings))
        if len(attempts) > 1:
            return replace(outcome, check="disputed", warnings=(_ALONE, *outcome.warnings))
        return outcome

    async def redo(self, step: StepContext, kind: str, text: str) -> Outcome:
        return await step.act("sql", text, lambda: self.data.query(step, text, self._seconds))

    async def _attempt(self, step: StepContext, schema: dict[str, Any], number: int, earlier: list[Attempt]) -> Attempt:
        """Ask in one of the forms, and send errors and findings back. A query that is given twice stands."""
        form = FORMS[number % len(FORMS)]
        tables = [table["name"] for table in schema["tables"]]
        oldest = max(0, len(step.memory) - _FEWEST_RECALLED) // _FORGOTTEN_AT_ONCE * _FORGOTTEN_AT_ONCE
        recalled = [message for exchange in step.memory[oldest:] for message in exchange]
        first, *rest = *recalled, Message("user", step.render("sql/question", form=form, schema=schema))
        conversation = [Message("user", f"{step.render('sql/tables', **schema)}\n{first.content}"), *rest]
        tried: list[Attempt] = []
        for _ in range(min(step.attempts, step.model_profile.query_attempts or step.attempts)):
            rules = grammar("direct" if tried else form, tables) if step.model_profile.needs_grammar else ""
            system = step.render("sql/system")
            text = await step.ask(system, conversation, grammar=rules, vary=number >= len(FORMS))
            reply = read_reply(text)
            if reply.missing:
                lack = " ".join([f"The tables hold nothing on {reply.missing}.", *map(_unread, schema["unread"])])
                return Attempt("", Outcome(lack, missing=True))
            if step.is_small_model:
                found = await step.look("query", partial(self.data.inspect, step, reply.query))
                if found["filters_nothing"] and tried and tried[0].outcome.warnings:
                    return Attempt("", Outcome(tried[0].outcome.warnings[0], missing=True))
                reply = replace(reply, query=found["repaired"] or reply.query)
            if known := next((each for each in (*tried, *earlier) if each.query == reply.query), None):
                if known in tried or not known.outcome.error:
                    return known
                tried.append(known)
            else:
                tried.append(Attempt(reply.query, await self._try(step, reply.query), was_amended=bool(tried)))
            outcome = tried[-1].outcome
            if outcome.failure or not (outcome.error or outcome.check == "disputed"):
                break
            amend = step.render("sql/amend", problems=[outcome.error] if outcome.error else outcome.warnings)
            conversation += [Message("assistant", text), Message("user", amend)]
        first_rows, last_rows = (table.total_rows if (table := tried[n].outcome.table) else 0 for n in (0, -1))
        if step.is_small_model and 0 < first_rows < last_rows - _MOST_TIED:
            return tried[0]  # told of a tie, it drops the LIMIT and gives the whole table
        return max(reversed(tried), key=lambda attempt: attempt.rank)

    async def _try(self, step: StepContext, query: str, *, is_final: bool = False) -> Outcome:
        return await step.act("trial", query, lambda: self.data.query(step, query, self._seconds, is_final=is_final))

    async def _explained(self, step: StepContext, attempt: Attempt) -> Attempt:
        if not attempt.outcome.table:
            return attempt
        return replace(attempt, outcome=await self._try(step, attempt.query, is_final=True))


def _unread(why: str) -> str:
    return f"Not read: {why}"
