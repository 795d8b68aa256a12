"""In a large team, hold each step of a small model's plan to the workers that are nearest to its task.

The model writes good tasks, but among dozens of workers it favours those that are listed first. So it writes up to the
end of each task, and goes on under a grammar that names only a few. The picks are in its reply, and so on record.
"""

from dataclasses import replace

from orchestrator.core.mentions import is_named
from orchestrator.core.state import State
from orchestrator.engine.planner import lines
from orchestrator.engine.planner.expansion import choices_for
from orchestrator.models.base import Request
from orchestrator.models.relevance import Picker

LARGE_TEAM = 9
MOST_OFFERED = 3
WIDEST_GAP = 0.1  # in similarity, behind the nearest


def with_shortlists(request: Request, state: State, picker: Picker) -> Request:
    if not request.grammar or len(state.cards) < LARGE_TEAM:
        return request
    choices = choices_for(state)

    def next_grammar(reply: str) -> str:
        if not (tasks := lines.tasks_before_pause(reply)):
            return lines.grammar_after_format(reply)
        return lines.grammar(replace(choices, workers=_shortlist(tasks[-1], state, picker)), pauses=len(tasks))

    return replace(request, grammar=lines.grammar(choices, pauses=0), next_grammar=next_grammar)


def _shortlist(task: str, state: State, picker: Picker) -> list[str]:
    cards = state.rules.cards
    similarities = picker.similarities("workers", task, [card.summary for card in cards])
    if similarities is None:
        return list(state.cards)
    ranked = sorted(zip(similarities, state.cards, strict=True), reverse=True)[:MOST_OFFERED]
    nearest = [name for similarity, name in ranked if similarity >= ranked[0][0] - WIDEST_GAP]
    return [*nearest, *(name for name in state.cards if name not in nearest and is_named(name, state.turn.request))]
