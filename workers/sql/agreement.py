"""Decide on a query by asking in several ways, and believing a result only once two attempts give it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from orchestrator.plugin import Message, Outcome
from orchestrator.workers.marks import impossible, looks_in
from orchestrator.workers.sql.asking import Asking
from orchestrator.workers.sql.looking import Looking
from orchestrator.workers.sql.replies import read_reply
from orchestrator.workers.sql.verdict import Attempt, Trials, Verdict, agree, lacking

_AT_ONCE = 2  # fewer attempts cannot agree, so none of these is asked for in vain
_MOST_TIED = 5
_ALONE = "Only one attempt gave a result. The others wrote queries that did not run."
_ONLY_LOOKED = "The model used up its looks (the worker's `looks`), and wrote no query that answers."


async def by_agreement(trials: Trials, asking: Asking, most_attempts: int, looks: int) -> Verdict:
    async def try_early(text: str) -> None:
        """So that the user sees a first result while the second attempt is being written."""
        reply = read_reply(text)
        if reply.query and not looks_in(text):
            query, _ = await asking.completed(reply.query)
            await trials.run(query)

    attempts: list[Attempt] = []
    conversations = [asking.conversation(number) for number in range(min(most_attempts, _AT_ONCE))]
    replies = await trials.step.ask_together(asking.system, conversations, try_early)
    looking = Looking(trials, looks)
    unseen = {}  # the replies that answer without a look, by attempt
    for number, reply in enumerate(replies):
        if looks_in(reply):
            await looking.take_if_new(number, reply)
        else:
            unseen[number] = reply
    for number in range(most_attempts):
        attempt = await _attempt(trials, asking, looking, number, attempts, unseen.pop(number, ""))
        attempts.append(attempt)
        if attempt.outcome.failure or _agreed(attempts) or (not unseen and _is_given_up(attempts, looking)):
            break
    return _verdict(attempts)


def _is_given_up(attempts: Sequence[Attempt], looking: Looking) -> bool:
    """A model that has seen the data, or knows what it may do, is believed when it says that no query will serve."""
    if any(attempt.query for attempt in attempts):
        return False
    return looking.has_looked or any(attempt.cannot for attempt in attempts)


def _verdict(attempts: Sequence[Attempt]) -> Verdict:
    shared = _agreed(attempts)
    without_data = [attempt for attempt in attempts if attempt.outcome.missing]
    chosen = shared or max(without_data or attempts, key=_credit)
    warnings = [f"Another attempt gave no result. {attempt.outcome.text}" for attempt in without_data]
    if shared:
        return Verdict(chosen, check="disputed" if warnings else "confirmed", warnings=warnings)
    if len(attempts) == 1 or not any(attempt.query for attempt in attempts):
        return Verdict(chosen)
    rivals = [attempt for attempt in attempts if attempt is not chosen and attempt.outcome.table]
    rivals.sort(key=_credit, reverse=True)
    declined = [attempt for attempt in attempts if attempt.cannot and not attempt.query]
    if declined and not rivals:
        return Verdict(
            chosen, check="disputed", warnings=[f"Another attempt gave no result. {declined[0].outcome.text}"]
        )
    return Verdict(chosen, rivals, "disputed", [] if rivals else [_ALONE])


def _credit(attempt: Attempt) -> tuple[bool, ...]:
    return *attempt.rank, not attempt.was_amended


def _agreed(attempts: Sequence[Attempt]) -> Attempt | None:
    """Of two that agree, the one that no check objects to, and then the one with more columns."""
    for pair in combinations(attempts, 2):
        if agree(*pair):
            better = max(pair, key=lambda each: (each.rank, _width_of(each)))
            as_wide = [each for each in pair if _width_of(each) == _width_of(better)]
            return replace(better, cannot=max((each.cannot for each in as_wide), key=len))
    return None


def _width_of(attempt: Attempt) -> int:
    return len(attempt.outcome.table.columns) if attempt.outcome.table else 0


async def _after_looks(asking: Asking, looking: Looking, number: int, conversation: list[Message]) -> str:
    """The first reply that is no look, or nothing if the model will only look. Extends `conversation`."""
    step = looking.trials.step
    refusals = 0
    while refusals < step.attempts:
        conversation += looking.news_for(number)
        text = await step.ask(asking.system, conversation, vary=asking.must_vary(number))
        if not looks_in(text):
            return text
        if not await looking.take(number, text):
            refusals += 1
    return ""


async def _attempt(
    trials: Trials, asking: Asking, looking: Looking, number: int, earlier: list[Attempt], first_reply: str
) -> Attempt:
    """Ask, and send errors and findings back. A query that is given twice stands."""
    step = trials.step
    conversation = asking.conversation(number)
    tried: list[Attempt] = []
    for _ in range(min(step.attempts, step.model_profile.query_attempts or step.attempts)):
        if first_reply and not tried:
            text = first_reply
        else:
            text = await _after_looks(asking, looking, number, conversation)
        if not text:
            return Attempt("", Outcome(error=_ONLY_LOOKED))
        reply = read_reply(text)
        if reply.missing:
            return lacking(reply.missing, asking.schema)
        if reply.cannot and not reply.query:
            return Attempt("", impossible(reply.cannot), cannot=reply.cannot)
        query, filters_nothing = await asking.completed(reply.query)
        if filters_nothing and tried and tried[0].outcome.warnings:
            return Attempt("", Outcome(tried[0].outcome.warnings[0], missing=True))
        known = next((each for each in (*tried, *earlier) if each.query == query), None)
        if known is None:
            recalled = asking.as_recalled(reply.query)
            tried.append(Attempt(query, await trials.run(query), recalled, bool(tried), reply.cannot))
        elif known in tried or not known.outcome.error:
            return replace(known, cannot=reply.cannot or known.cannot)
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
