"""Decide on a query by its probability. Where the model is unsure, go on from the likeliest token not taken."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from orchestrator.plugin import Outcome, Token
from orchestrator.workers.sql.asking import ShortAsking
from orchestrator.workers.sql.replies import MISSING, read_reply
from orchestrator.workers.sql.verdict import Attempt, Trials, Verdict, agree, lacking
from orchestrator.workers.sql.vocabulary import Vocabulary

SURE = 0.7  # a result with this much probability is confirmed; docs/measurements.md says how often it is right
_LIKELY = 0.5  # one with less is disputed, even if it has no rival
_SPARE_ATTEMPTS = 2  # for when no query has run yet
_SURELY_MISSING = 0.8  # the model also says so of questions that it merely finds hard, and then names what is there
_LEAST_WORTH_TRYING = 0.02
_LEAST_SHARE_OF_BEST = 0.15  # a branch that is far behind the best result would not overtake it

# What a reply's probability is multiplied by.
_IF_PERHAPS_MISSING = 0.02
_IF_OBJECTED = 0.5
_IF_EMPTY = 0.1

_ENDINGS = ("", ";", "\n", ";\n")
_ENDLESS = "The model wrote a query that did not end. Ask more simply, or use a stronger --model."
_UNSURE = "The model was unsure how to read the question."


@dataclass(frozen=True, slots=True)
class Branch:
    """The start of a reply."""

    text: str
    probability: float
    is_whole: bool = False

    def __lt__(self, other: "Branch") -> bool:
        return self.probability > other.probability  # so that a heap gives the likeliest


@dataclass(slots=True)
class Candidate:
    """The attempts that came to one result, each with its weight."""

    attempts: list[tuple[float, Attempt]] = field(default_factory=list)

    @property
    def weight(self) -> float:
        return sum(weight for weight, _ in self.attempts)

    @property
    def best(self) -> Attempt:
        return max(self.attempts, key=lambda pair: (pair[1].rank, pair[0]))[1]


async def by_odds(trials: Trials, asking: ShortAsking, most_attempts: int) -> Verdict:
    branches = [Branch("", 1)]
    candidates: list[Candidate] = []
    attempts: list[Attempt] = []
    while branches and len(attempts) < _limit(most_attempts, candidates) and _is_worth_trying(branches[0], candidates):
        reply = heapq.heappop(branches)
        if not reply.is_whole:
            scored = await asking.scored(reply.text)
            if not scored.is_complete:
                attempts.append(Attempt("", Outcome(error=_ENDLESS)))
                continue
            if not scored.tokens:  # the server gives no probabilities after all
                return Verdict(await _attempt(trials, asking, scored.text))
            for branch in _turns_not_taken(reply, scored.tokens, asking.vocabulary):
                heapq.heappush(branches, branch)
            reply = Branch(scored.text, _probability(reply, scored.tokens), is_whole=True)
        attempt = await _attempt(trials, asking, reply.text)
        attempts.append(attempt)
        if attempt.outcome.failure:
            break
        if attempt.outcome.error is None:
            _add(attempt, _weight(attempt, reply, asking), candidates)
    return _verdict(candidates) if candidates else Verdict(attempts[0])


def _limit(most_attempts: int, candidates: Sequence[Candidate]) -> int:
    if candidates or most_attempts == 1:
        return most_attempts
    return most_attempts + _SPARE_ATTEMPTS


def _is_worth_trying(branch: Branch, candidates: Sequence[Candidate]) -> bool:
    if not candidates:
        return True
    best = max(candidate.weight for candidate in candidates)
    return best < SURE and branch.probability >= max(_LEAST_WORTH_TRYING, best * _LEAST_SHARE_OF_BEST)


def _turns_not_taken(start: Branch, tokens: Sequence[Token], vocabulary: Vocabulary) -> Iterator[Branch]:
    text, probability = start.text, start.probability
    for token in tokens:
        if _says_missing(text):
            return
        for other, chance in token.others:
            if other in _ENDINGS:
                if token.text and vocabulary.is_whole(text):
                    yield Branch(text, probability * chance, is_whole=True)
            elif vocabulary.allows(text + other):
                yield Branch(text + other, probability * chance)
        probability *= token.probability
        text += token.text


def _probability(start: Branch, tokens: Sequence[Token]) -> float:
    """Of the whole reply. How it words what is missing does not count, and nor does how it ends."""
    text, probability = start.text, start.probability
    for token in tokens:
        if _says_missing(text):
            break
        chance = token.probability
        if not token.text:
            chance += sum(other_chance for other, other_chance in token.others if other in _ENDINGS)
        probability *= chance
        text += token.text
    return probability


def _says_missing(text: str) -> bool:
    return text[:1] == MISSING[0]


async def _attempt(trials: Trials, asking: ShortAsking, text: str) -> Attempt:
    reply = read_reply(text)
    if reply.missing:
        return lacking(reply.missing, asking.schema)
    query, _ = await asking.completed(reply.query)
    return Attempt(query, await trials.run(query), reply=reply.query)


def _weight(attempt: Attempt, reply: Branch, asking: ShortAsking) -> float:
    outcome, probability = attempt.outcome, reply.probability
    if outcome.table is None:
        needed = _SURELY_MISSING if asking.shows_something_like(reply.text.removeprefix(MISSING)) else _LIKELY
        return probability if probability >= needed else probability * _IF_PERHAPS_MISSING
    if " FROM " not in attempt.reply:  # it only states a value, which the model made up
        return probability * _IF_EMPTY
    if outcome.check != "disputed":
        return probability
    has_content = any(cell for row in outcome.table.for_user.rows for cell in row)
    return probability * (_IF_OBJECTED if has_content else _IF_EMPTY)


def _add(attempt: Attempt, weight: float, candidates: list[Candidate]) -> None:
    for candidate in candidates:
        if agree(candidate.best, attempt):
            candidate.attempts.append((weight, attempt))
            return
    candidates.append(Candidate([(weight, attempt)]))


def _verdict(candidates: Sequence[Candidate]) -> Verdict:
    first, *others = sorted(candidates, key=lambda candidate: -candidate.weight)
    rivals = [other.best for other in others]
    if first.weight >= SURE:
        return Verdict(first.best, check="confirmed")
    if first.weight >= _LIKELY and not rivals:
        return Verdict(first.best)
    warnings = [] if first.best.outcome.check == "disputed" else [_UNSURE]
    warnings += [f"There may be no answer. {rival.outcome.text}" for rival in rivals if rival.outcome.missing]
    return Verdict(first.best, rivals, "disputed", warnings)
