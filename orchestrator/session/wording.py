"""An answer's question in words that stand alone, worked out with no model."""

import re
from collections.abc import Sequence

from orchestrator.core.graph import StepState
from orchestrator.core.plan import QUESTIONS, fill
from orchestrator.core.result import basis_of
from orchestrator.core.state import Turn
from orchestrator.data.sql.keeping import carried_over

_STEM = 4  # letters by which two words count as one. Shorter words say little about a subject


def queries_of(turn: Turn, step: StepState) -> list[str]:
    """The query that gave the step its result, or one for each element of a fork."""
    queries = {}
    for action in turn.actions:
        if action.job.key == step.node.key and action.kind == "sql" and action.outcome and not action.outcome.error:
            queries[action.job] = action.text
    return list(queries.values())


def question_of(turns: Sequence[Turn], turn: Turn, step: StepState) -> str:
    """The user's own words where they will do, since those are what will be asked again."""
    if turn.opening.pick:
        number, step_id = turn.opening.pick.written_in
        turn = turns[number - 1]
        step = turn.graph.by_id.get(step_id, step)
    words = " ".join(turn.request.split())
    task = " ".join(fill(step.node.task, turn.request, None, step.node.params).split())
    if turn.is_given or _is_part_of_more(turn, step):
        return task
    before = _turn_before(turns, turn)
    if before is None or turn.opening.kept:
        return words
    earlier, earlier_query = _asked_in(turns, before)
    if task != words:  # the Planner has written it out
        borrowed = _stems(task) & _stems(f"{earlier} {earlier_query} {_answer_of(before)}")
        return task if borrowed - _stems(words) or not _stems(words) else words
    if _ended_in_question(before) or _builds_on(words, queries_of(turn, step), earlier, earlier_query):
        return f"{_as_sentence(earlier)} {words}"
    return words


def _is_part_of_more(turn: Turn, step: StepState) -> bool:
    """Whether the request also asked for something that the query does not give, such as a chart."""
    used = {step.node.key, *(link.key for link in step.node.links)}
    return any(other.node.key not in used and not other.outcome.missing for other in basis_of(turn))


def _turn_before(turns: Sequence[Turn], turn: Turn) -> Turn | None:
    for before in reversed(turns[: turn.number - 1]):
        if not (before.opening.is_consent or (before.ending and before.ending.lesson)):
            return before
    return None


def _asked_in(turns: Sequence[Turn], turn: Turn) -> tuple[str, str]:
    """Its question in full, and its last query."""
    for step in reversed(list(turn.graph.work())):
        queries = queries_of(turn, step)
        if queries:
            return question_of(turns, turn, step), queries[-1]
    return " ".join(turn.request.split()), ""


def _builds_on(words: str, queries: list[str], earlier: str, earlier_query: str) -> bool:
    """A follow-up's query keeps something of the one before that its words neither name nor ask for again."""
    own = _stems(words)
    shared = carried_over(queries[-1], earlier_query) if queries and earlier_query else set()
    if all(_is_said(part, words) for part in shared):
        return False
    repeated = own & _stems(earlier)
    return len(repeated) * 2 < len(_stems(earlier)) or not repeated


def _is_said(part: str, words: str) -> bool:
    return bool(_stems(part) & _stems(words)) or part in re.findall(r"\w+", words.casefold())


def _ended_in_question(turn: Turn) -> bool:
    """What the data lacks is no question that the next message answers."""
    is_lacking = any(step.outcome.missing for step in turn.graph.work())
    return turn.ending is not None and turn.ending.stop in QUESTIONS and not (is_lacking or turn.is_held)


def _answer_of(turn: Turn) -> str:
    return turn.ending.message[:500] if turn.ending else ""


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in re.findall(r"[^\W_]+", text.casefold()) if len(word) >= _STEM}


def _as_sentence(text: str) -> str:
    return f"{text}." if text[-1:].isalnum() else text
