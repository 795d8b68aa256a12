"""Give each step that draws or saves a table a query of its own, which a small model often leaves out."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.core.plan import Dependency, Step
from orchestrator.core.state import State
from orchestrator.engine.planner.lines.roles import roles_in


def with_tables(state: State, steps: Sequence[Step]) -> list[Step]:
    analyst = roles_in(state.rules.cards).analyst
    if not analyst:
        return list(steps)
    queries = {step.id for step in steps if state.cards[step.send_to].reads == "tables"}
    queries |= {number for number, step in state.turn.graph.by_id.items() if step.outcome.table}
    query_behind: dict[int, int] = {}  # by the step that presents it
    next_id = max(step.id for step in steps) + 1
    whole = []
    for step in steps:
        if not state.cards[step.send_to].presents or step.for_each is not None:
            whole.append(_past_presenters(state, step, query_behind))
            continue
        unused = [needed for needed in step.prerequisites() if needed in queries - set(query_behind.values())]
        if unused:
            query_behind[step.id] = unused[-1]
        else:
            query_behind[step.id] = next_id
            whole.append(Step(next_id, step.task, analyst))
            next_id += 1
        whole.append(replace(step, depends_on=(Dependency(query_behind[step.id]),)))
    return whole


def _past_presenters(state: State, step: Step, query_behind: dict[int, int]) -> Step:
    """Nothing can be made of a picture. A writer needs the figures behind it, and other workers find their own."""
    edges = []
    for edge in step.depends_on:
        if edge.step not in query_behind:
            edges.append(edge)
        elif state.cards[step.send_to].writes:
            edges.append(replace(edge, step=query_behind[edge.step]))
    return replace(step, depends_on=tuple(dict.fromkeys(edges)))
