"""What a recorded turn left undone, for whatever repeats only its successes."""

from orchestrator.core.events import TurnEnded
from orchestrator.core.graph import UNSUCCESSFUL
from orchestrator.core.plan import QUESTIONS, fill
from orchestrator.core.state import Turn
from orchestrator.text import last_line, one_line

WHEN_RECORDED = "When it was recorded: "


def unfinished(turn: Turn) -> TurnEnded | None:
    """How to end a repeat of a turn that gave no answer. None if it gave one."""
    ending = turn.ending
    if ending is None or ending.stop == "Interrupted":
        # Not `Interrupted`, which would say that the repeat was stopped, and can be resumed.
        return TurnEnded("TaskFailure", "This turn was interrupted when it was recorded, so it has no answer.")
    if ending.stop == "Completed":
        return None
    if ending.held:
        return TurnEnded(ending.stop, "This turn's plan was held when it was recorded, and never ran.")
    if ending.stop in QUESTIONS:
        return TurnEnded(ending.stop, f"This turn ended in a question when it was recorded: {ending.message}")
    if ending.stop == "SecurityRisks":
        return TurnEnded(ending.stop, f"This turn was refused when it was recorded: {ending.message}")
    message = "This turn had failed when it was recorded, so it has no answer."
    if failed_steps(turn):  # those warnings give the cause
        return TurnEnded(ending.stop, message)
    # The rest of the old message lists the old results, which must not pass for today's.
    cause = ending.message.partition("\n")[0]
    return TurnEnded(ending.stop, f"{message} {cause}")


def failed_steps(turn: Turn) -> list[str]:
    """Warnings, with those that the turn inherited if it is a rerun itself."""
    warnings = turn.ending.warnings if turn.ending and turn.opening.rerun else ()
    inherited = [warning for warning in warnings if warning.startswith(f"{WHEN_RECORDED}Step ")]
    return [*inherited, *(WHEN_RECORDED + failure for failure in _failures(turn))]


def _failures(turn: Turn) -> list[str]:
    failures = []
    for step in turn.graph.work():
        failed = [part for part in (step, *(step.children or ())) if part.status in UNSUCCESSFUL]
        if failed:
            task = one_line(fill(step.node.task, turn.request, None, step.node.params), 60)
            verb = "failed for some elements" if step.status == "done" else "failed"
            cause = one_line(last_line(failed[0].outcome.error or ""), 300)
            failures.append(f"Step {step.node.id} ({task}) {verb}: {cause}")
    return failures
