"""In a large team, hold each step of a small model's plan to the workers that are nearest to its task.

The model writes good tasks, but among dozens of workers it favours those that are listed first. So it writes up to the
end of each task, and goes on under a grammar that names only a few. The picks are in its reply, and so on record.
"""

from dataclasses import replace

from orchestrator.core.mentions import is_named
from orchestrator.core.state import State
from orchestrator.engine.planner.lines import grammar, syntax
from orchestrator.engine.planner.lines.choices import Choices
from orchestrator.models.base import Request
from orchestrator.models.relevance import Picker

MOST_OFFERED = 3
WIDEST_GAP = 0.1  # in similarity, behind the nearest


def with_shortlists(request: Request, choices: Choices, state: State, picker: Picker) -> Request:
    def next_grammar(reply: str) -> str:
        tasks = syntax.tasks_before_pause(reply)
        if not tasks:
            return grammar.after_format(reply)
        narrowed = replace(choices, workers=_shortlist(tasks[-1], state, picker))
        return grammar.for_reply(narrowed, pauses=len(tasks))

    return replace(request, grammar=grammar.for_reply(choices, pauses=0), next_grammar=next_grammar)


def _shortlist(task: str, state: State, picker: Picker) -> list[str]:
    summaries = [card.summary for card in state.rules.cards]
    similarities = picker.similarities("workers", task, summaries)
    if similarities is None:
        return list(state.cards)
    ranked = sorted(zip(similarities, state.cards, strict=True), reverse=True)
    least = max(similarities) - WIDEST_GAP
    nearest = [name for similarity, name in ranked[:MOST_OFFERED] if similarity >= least]
    asked_for = [name for name in state.cards if name not in nearest and is_named(name, state.turn.request)]
    return [*nearest, *asked_for]
