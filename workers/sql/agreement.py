"""Decide on a query by asking in several ways, and believing a result only once two attempts give it."""

from collections.abc import Sequence
from itertools import combinations

from orchestrator.plugin import Message, Outcome
from orchestrator.workers.sql.asking import Asking
from orchestrator.workers.sql.replies import read_reply
from orchestrator.workers.sql.verdict import Attempt, Trials, Verdict, agree, lacking

_AT_ONCE = 2  # fewer attempts cannot agree, so none of these is asked for in vain
_MOST_TIED = 5
_ALONE = "Only one attempt gave a result. The others wrote queries that did not run."


async def by_agreement(trials: Trials, asking: Asking, most_attempts: int) -> Verdict:
    async def try_early(text: str) -> None:
        """So that the user sees a first result while the second attempt is being written."""
        reply = read_reply(text)
        if not reply.missing:
            query, _ = await asking.completed(reply.query)
            await trials.run(query)

    attempts: list[Attempt] = []
    conversations = [asking.conversation(number) for number in range(min(most_attempts, _AT_ONCE))]
    replies = await trials.step.ask_together(asking.system, conversations, try_early)
    for number in range(most_attempts):
        first_reply = replies[number] if number < len(replies) else ""
        attempts.append(await _attempt(trials, asking, number, attempts, first_reply))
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


async def _attempt(trials: Trials, asking: Asking, number: int, earlier: list[Attempt], first_reply: str) -> Attempt:
    """Ask, and send errors and findings back. A query that is given twice stands."""
    step = trials.step
    conversation = asking.conversation(number)
    tried: list[Attempt] = []
    for _ in range(min(step.attempts, step.model_profile.query_attempts or step.attempts)):
        if first_reply and not tried:
            text = first_reply
        else:
            text = await step.ask(asking.system, conversation, vary=asking.must_vary(number))
        reply = read_reply(text)
        if reply.missing:
            return lacking(reply.missing, asking.schema)
        query, filters_nothing = await asking.completed(reply.query)
        if filters_nothing and tried and tried[0].outcome.warnings:
            return Attempt("", Outcome(tried[0].outcome.warnings[0], missing=True))
        known = next((each for each in (*tried, *earlier) if each.query == query), None)
        if known is None:
            recalled = asking.as_recalled(reply.query)
            tried.append(Attempt(query, await trials.run(query), recalled, was_amended=bool(tried)))
        elif known in tried or not known.outcome.error:
            return known
        else:
            tried.append(known)
        outcome = tried[-1].outcome
        if outcome.failure or not (outcome.error or outcome.check == "disputed"):
            break
        amend = step.render("sql/amend", problems=[outcome.error] if outcome.error else outcome.warnings)
        conversation += [Message("assistant", text), Message("user", amend)]
    first_rows, last_rows = (table.for_user.total_rows if (table := tried[n].outcome.table) else 0 for n in (0, -1))
    if step.model_profile.imitates and 0 < first_rows < last_rows - _MOST_TIED:
        return tried[0]  # told of a tie, it drops the LIMIT and gives the whole table
    return max(reversed(tried), key=lambda attempt: attempt.rank)
