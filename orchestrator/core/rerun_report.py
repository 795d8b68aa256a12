"""How a rerun's turn ends: with today's results, and nothing of the old answer, which was about the old ones."""

from orchestrator.core.events import TurnEnded
from orchestrator.core.graph import UNSUCCESSFUL
from orchestrator.core.state import Turn
from orchestrator.core.task_words import task_of
from orchestrator.text import counted, one_line


def rerun_report(turn: Turn) -> TurnEnded:
    """A step's error is in the message, and a step that could not be rerun is a warning. Neither is in both."""
    steps = sorted(turn.graph.steps.values(), key=lambda step: step.node.id)  # the plan has them as they once began
    if not steps:
        return TurnEnded("Completed", "Nothing to rerun: no step of this turn succeeded, or it had none.")
    if len(steps) == 1 and steps[0].status == "done":
        return TurnEnded("Completed", steps[0].outcome.output)
    sections, warnings = [], []
    for step in steps:
        name = f"Step {step.node.id} ({one_line(task_of(step.node, turn.graph.steps, turn.request), 100)})"
        if step.status == "done":
            sections.append(f"{name}:\n{step.outcome.output}")
        elif step.is_passed_over:
            sections.append(f"{name} was skipped. {step.outcome.output}")
        elif step.status in UNSUCCESSFUL:
            sections.append(f"{name} no longer works:\n{step.outcome.text}")
        else:
            warnings.append(f"{name} was not rerun: {step.outcome.text or 'it needs a step that gave no result.'}")
        unwritten = sum(1 for child in step.children or () if child.status == "skipped" and child.outcome.error)
        if unwritten:
            warnings.append(f"{name} was not rerun for {counted(unwritten, 'element')}, which would need a model.")
    failed = any(step.status in UNSUCCESSFUL for step in steps)
    message = "\n\n".join(sections) or "No step of this turn could be rerun."
    return TurnEnded("TaskFailure" if failed else "Completed", message, tuple(warnings))
