"""Group the steps of an `init_plan` that one worker can do in one go."""

from collections.abc import Collection, Mapping, Sequence

from orchestrator.core.plan import Step, WorkerCard

# Past these, a merged task is more than a model reliably carries out in one reply.
MOST_STEPS = 6
MOST_CHARACTERS = 2000


def merge(steps: Sequence[Step], cards: Mapping[str, WorkerCard], show: Collection[int] = ()) -> list[list[Step]]:
    """Split `steps`, which are in topological order, into runs of neighbours.

    Contracting neighbours in a topological order cannot create a cycle.
    """
    named = {step_id for step in steps for step_id in step.named_steps()}.union(show)
    gates = _gates(steps)

    def mergeable(step: Step) -> bool:
        card = cards.get(step.send_to)
        if card is None or card.single_call or card.output is not None or step.id in named:
            return False
        return step.for_each is None and step.output is None and step.run is None and not step.when

    def joins(group: list[Step], step: Step) -> bool:
        first = group[0]
        if step.send_to != first.send_to or not (mergeable(first) and mergeable(step)):
            return False
        if len(group) >= MOST_STEPS or sum(len(member.task) for member in (*group, step)) > MOST_CHARACTERS:
            return False
        if gates[step.id] != gates[first.id]:
            return False
        return cards[step.send_to].serial or any(member.id in step.prerequisites() for member in group)

    groups: list[list[Step]] = []
    for step in steps:
        if groups and joins(groups[-1], step):
            groups[-1].append(step)
        else:
            groups.append([step])
    return groups


def _gates(steps: Sequence[Step]) -> dict[int, frozenset[int]]:
    """For each step, the nearest results that the Planner must see before it may start."""
    gates: dict[int, frozenset[int]] = {}
    for step in steps:
        found: set[int] = set()
        for needed, kind in step.prerequisites().items():
            if needed in gates:
                found |= {needed} if kind == "interactive" else gates[needed]
        gates[step.id] = frozenset(found)
    return gates
