"""Decide on a query by asking in several ways, and believing a result only once two attempts give it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

from orchestrator.plugin import Message, Outcome
from orchestrator.workers.sql.replies import FORMS, grammar, read_reply
from orchestrator.workers.sql.verdict import Attempt, Trials, Verdict, agree, lacking

_FEWEST_RECALLED = 2  # earlier questions, with their queries
_FORGOTTEN_AT_ONCE = 4  # a window that moved with every question would never be in the prompt cache
_MOST_TIED = 5
_ALONE = "Only one attempt gave a result. The others wrote queries that did not run."


async def by_agreement(trials: Trials, schema: dict[str, Any], most_attempts: int) -> Verdict:
    attempts: list[Attempt] = []
    for number in range(most_attempts):
        attempts.append(await _attempt(trials, schema, number, attempts))
        if attempts[-1].outcome.failure or _agreed(attempts):
            break
    return _verdict(attempts)


def _verdict(attempts: Sequence[Attempt]) -> Verdict:
    shared = _agreed(attempts)
    without_data = [attempt for attempt in attempts if attempt.outcome.missing]
    chosen = shared or max(without_data or attempts, key=_credit)
    warnings = [f"Another attempt gave no result. {attempt.outcome.text}" for attempt in without_data]
    if shared:
        return Verdict(chosen, check="disputed" if warnings else "confirmed", warnings=warnings)
    if len(attempts) == 1:
        return Verdict(chosen)
    rivals = [attempt for attempt in attempts if attempt is not chosen and attempt.outcome.table]
    rivals.sort(key=_credit, reverse=True)
    return Verdict(chosen, rivals, "disputed", [] if rivals else [_ALONE])


def _credit(attempt: Attempt) -> tuple[bool, ...]:
    return *attempt.rank, not attempt.was_amended


def _agreed(attempts: Sequence[Attempt]) -> Attempt | None:
    """Of two that agree, the one that no check objects to, and then the one with more columns."""
    for pair in combinations(attempts, 2):
        if agree(*pair):
            return max(pair, key=lambda each: (each.rank, len(each.outcome.table.columns) if each.outcome.table else 0))
    return None


async def _attempt(trials: Trials, schema: dict[str, Any], number: int, earlier: list[Attempt]) -> Attempt:
    """Ask in one of the forms, and send errors and findings back. A query that is given twice stands."""
    step = trials.step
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
            return lacking(reply.missing, schema)
        if step.is_small_model:
            found = await step.look("query", partial(trials.data.inspect, step, reply.query))
            if found["filters_nothing"] and tried and tried[0].outcome.warnings:
                return Attempt("", Outcome(tried[0].outcome.warnings[0], missing=True))
            reply = replace(reply, query=found["repaired"] or reply.query)
        if known := next((each for each in (*tried, *earlier) if each.query == reply.query), None):
            if known in tried or not known.outcome.error:
                return known
            tried.append(known)
        else:
            tried.append(Attempt(reply.query, await trials.run(reply.query), was_amended=bool(tried)))
        outcome = tried[-1].outcome
        if outcome.failure or not (outcome.error or outcome.check == "disputed"):
            break
        amend = step.render("sql/amend", problems=[outcome.error] if outcome.error else outcome.warnings)
        conversation += [Message("assistant", text), Message("user", amend)]
    first_rows, last_rows = (table.total_rows if (table := tried[n].outcome.table) else 0 for n in (0, -1))
    if step.is_small_model and 0 < first_rows < last_rows - _MOST_TIED:
        return tried[0]  # told of a tie, it drops the LIMIT and gives the whole table
    return max(reversed(tried), key=lambda attempt: attempt.rank)
