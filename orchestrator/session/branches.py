"""The steps that a condition passed over in a recorded turn. Today's data may lead to them."""

from collections.abc import Collection, Mapping

from orchestrator.core.events import Outcome
from orchestrator.core.fields import why_not
from orchestrator.core.graph import StepState
from orchestrator.core.state import Turn
from orchestrator.errors import StepError
from orchestrator.session.recipe import Recipe


def with_branches(turn: Turn, recipe: Recipe, model_only: Collection[int]) -> Recipe:
    """Each follows its last prerequisite. `model_only` has the keys of the steps whose results cannot be had again."""
    recipe = list(recipe)
    repeated = {step.node.key for step, _ in recipe}.difference(model_only)
    for step in turn.graph.steps.values():
        if not step.is_passed_over or _stays_skipped(step, turn.graph.steps, repeated):
            continue
        needed = {link.key for link in step.node.links}
        places = [place for place, (earlier, _) in enumerate(recipe) if earlier.node.key in needed]
        recipe.insert(max(places) + 1, (step, {}))
        repeated.add(step.node.key)
    return recipe


def _stays_skipped(step: StepState, steps: Mapping[int, StepState], repeated: Collection[int]) -> bool:
    """Whether the reason lies in steps that are not done again, so that no new data can change it."""
    node = step.node
    fixed = [link for link in node.links if link.key not in repeated]
    if len(fixed) == len(node.links) or any(link.key == node.for_each for link in fixed):
        return True
    outcomes: dict[int, Outcome | None] = {}
    for link in fixed:
        earlier = steps[link.key]
        outcomes[link.id] = None if earlier.is_passed_over else earlier.outcome
    try:
        return bool(why_not(node.when, outcomes))
    except StepError:
        return True
