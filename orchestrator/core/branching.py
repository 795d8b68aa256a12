"""Whether a step whose prerequisites have ended is to run, and what its placeholders then stand for."""

from collections.abc import Mapping

from orchestrator.core.events import Outcome
from orchestrator.core.fields import as_words, value_of, why_not
from orchestrator.core.plan import Field, Node, fields_in
from orchestrator.core.step_state import StepState
from orchestrator.text import some

Steps = Mapping[int, StepState]  # by key


def why_skipped(node: Node, steps: Steps, index: int | None = None) -> str:
    """Empty if it is to run. `index` is that of one child. Raises StepError if a field that it names is not there."""
    if not node.links:
        return ""
    if all(steps[link.key].is_passed_over for link in node.links):
        ids = some(list(dict.fromkeys(str(link.id) for link in node.links)))
        return f"It builds only on step {ids}, which did not run."
    if node.for_each is not None and steps[node.for_each].is_passed_over:
        return f"It goes over the result of step {steps[node.for_each].node.id}, which did not run."
    if not node.when and not fields_in(node.task):
        return ""
    outcomes = _outcomes(node, steps, index)
    why = why_not(node.when, outcomes)
    if not why:
        _fields_named(node, outcomes)
    return why


def results_for(node: Node, steps: Steps, index: int | None) -> dict[int | Field, str]:
    """What `{result:N}` and `{result:N.field}` stand for. Those of a step that was skipped are empty."""
    texts: dict[int, list[str]] = {link.id: [] for link in node.links}
    for link in node.links:
        outcome = _outcome_seen(node, steps[link.key], index)
        if outcome:
            texts[link.id].append(outcome.value)
    results: dict[int | Field, str] = {step_id: "\n\n".join(parts) for step_id, parts in texts.items()}
    results.update(_fields_named(node, _outcomes(node, steps, index)).items())
    return results


def _fields_named(node: Node, outcomes: Mapping[int, Outcome | None]) -> dict[Field, str]:
    texts = {}
    for field in fields_in(node.task):
        if field.step in outcomes:
            outcome = outcomes[field.step]
            texts[field] = as_words(value_of(field, outcome)) if outcome else ""
    return texts


def _outcomes(node: Node, steps: Steps, index: int | None) -> dict[int, Outcome | None]:
    """By id. Where several steps stand in for one, it is that of the last that ran."""
    outcomes: dict[int, Outcome | None] = {}
    for link in node.links:
        step = steps[link.key]
        if index is not None or not _is_followed(node, step):  # each child tests its own leader
            outcomes[link.id] = _outcome_seen(node, step, index) or outcomes.get(link.id)
    return outcomes


def _outcome_seen(node: Node, prerequisite: StepState, index: int | None) -> Outcome | None:
    """A child that follows another fork's child sees that one's result alone."""
    if prerequisite.is_passed_over:
        return None
    if index is not None and prerequisite.children and _is_followed(node, prerequisite):
        return prerequisite.children[index].outcome
    return prerequisite.outcome


def _is_followed(node: Node, prerequisite: StepState) -> bool:
    return prerequisite.node.key == node.for_each and prerequisite.children is not None
