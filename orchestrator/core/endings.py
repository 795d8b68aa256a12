"""How a turn ends when the Planner has no last word."""

from collections.abc import Iterable

from orchestrator.core.events import TurnEnded
from orchestrator.core.graph import UNSUCCESSFUL, StepState
from orchestrator.core.plan import USER, fill
from orchestrator.core.rerun_report import rerun_report
from orchestrator.core.state import State, Turn
from orchestrator.text import clip, last_line, one_line

_MOST_LISTED = 20


def give_up(turn: Turn, cause: str) -> TurnEnded:
    """End in TaskFailure, saying why, what was tried and what came of it."""
    tried = [step for step in turn.graph.work() if step.status != "pending"]
    lines = [cause]
    if tried:
        summaries = (_summary(step, turn.request) for step in tried[-_MOST_LISTED:])
        lines += ["", "What was tried:", *summaries, "", "Tell me how you want to go on."]
    return TurnEnded("TaskFailure", "\n".join(lines))


def _summary(step: StepState, request: str) -> str:
    status: str = step.status
    if step.status == "done":
        result = step.outcome.output
    elif step.status == "running":
        status = "unfinished"
        result = "\n".join(child.outcome.output for child in step.children or () if child.status == "done")
    else:
        result = last_line(step.outcome.text)
    task = one_line(fill(step.node.task, request, None, step.node.params), 100)
    if not result:
        return f"- {task} ({status})"
    return f"- {task} ({status}): {clip(result, 600)}"


def natural_ending(state: State) -> TurnEnded | None:
    """The ending of a turn that needs no further word from the Planner."""
    turn, graph = state.turn, state.turn.graph
    if turn.opening.rerun:
        return rerun_report(turn)
    if turn.direct:
        return _direct_ending(turn)
    if turn.plans.latest and turn.plans.latest.is_final:
        return _shown_ending(turn)

    recent = [step for key, step in graph.steps.items() if key in graph.unseen]
    if turn.plans.shown:
        ending = _question_in(turn, recent) or _out_of_tries(state, recent)
        if ending:
            return ending
    recent = [step for step in recent if not _was_tried_elsewhere(turn, step)]
    if state.rules.review == "always" or turn.plans.wants_review or not recent:
        return None
    return _plain_answer(turn, recent)


def _direct_ending(turn: Turn) -> TurnEnded:
    steps = list(turn.graph.work())
    for step in steps:
        if step.status in UNSUCCESSFUL:
            return TurnEnded("TaskFailure", step.outcome.text)
    for step in steps:
        if step.outcome.missing:
            return _answer(step)
    if steps[0].outcome.show:
        return TurnEnded("Completed", _results([steps[0]]))
    return _answer(steps[-1])


def _shown_ending(turn: Turn) -> TurnEnded:
    """For a plan with `show`, which has no Planner to turn to."""
    steps = list(turn.graph.work())
    for step in steps:
        if step.status in UNSUCCESSFUL:
            return give_up(turn, f"Step {step.node.id} did not succeed, so the plan has no whole answer.")
    for step in steps:
        if step.outcome.missing or step.outcome.question:
            return _answer(step)
    return TurnEnded("Completed", results_of(turn, turn.plans.shown))


def _was_tried_elsewhere(turn: Turn, step: StepState) -> bool:
    """Whether its data lacked the answer, and another step has taken its id."""
    return step.outcome.missing and turn.graph.by_id.get(step.node.id) is not step


def _question_in(turn: Turn, recent: list[StepState]) -> TurnEnded | None:
    """What these steps need from the user, if anything."""
    lacking = [step for step in recent if step.outcome.missing]
    if any(turn.graph.by_id[step.node.id].outcome.missing for step in lacking):
        said = [step.outcome.output for step in recent if step.outcome.missing or step.node.id in turn.plans.shown]
        return TurnEnded("AdditionalInformation", "\n\n".join(filter(None, dict.fromkeys(said))))
    for step in recent:
        if step.outcome.question and not _was_tried_elsewhere(turn, step):
            return _answer(step)
    return None


def _out_of_tries(state: State, recent: list[StepState]) -> TurnEnded | None:
    """The worker has had its tries. Asked what to do next, a small Planner makes an answer up, or starts them over."""
    turn = state.turn
    if turn.plans.latest is None or turn.plans.latest.given or turn.plans.latest.lesson:
        return None
    for step in recent:
        if step.status != "failed" or step.outcome.failure:
            continue
        worker = state.cards[step.node.send_to]
        if worker.reads == "tables" or worker.runs_code:
            what = "program" if worker.runs_code else "query"
            return give_up(turn, f"The model wrote no {what} that runs. Ask more simply, or use a stronger --model.")
    return None


def _plain_answer(turn: Turn, recent: list[StepState]) -> TurnEnded | None:
    """The results as they stand, if all went well and it is clear which of them are the answer."""
    pending = [step.node.send_to for step in turn.graph.steps.values() if step.status == "pending"]
    if pending not in ([], [USER]):
        return None
    recent = [step for step in recent if not step.is_passed_over]
    if not all(_is_wholly_done(step) for step in recent):
        return None
    final = [step for step in recent if _is_final(step)]
    if not all(step.outcome.output.strip() for step in final):
        return None
    shown = [turn.graph.by_id[step_id] for step_id in turn.plans.shown if step_id in turn.graph.by_id]
    if len(turn.plans.shown) > 1 or any(step.is_passed_over for step in shown):
        return TurnEnded("Completed", results_of(turn, turn.plans.shown))
    if len(final) == 1:
        return _answer(final[0])
    return None


def _is_wholly_done(step: StepState) -> bool:
    return step.status == "done" and all(
        child.status == "done" or child.is_passed_over for child in step.children or ()
    )


def _is_final(step: StepState) -> bool:
    return all(dependent.node.send_to == USER or dependent.is_passed_over for dependent in step.dependents)


def results_of(turn: Turn, ids: Iterable[int]) -> str:
    """The results of these steps as one answer. Steps that were merged have one result."""
    return _results(turn.graph.by_id[step_id] for step_id in ids if step_id in turn.graph.by_id)


def _results(shown: Iterable[StepState]) -> str:
    """Those that were skipped are left out, unless there is nothing else to say."""
    outputs, reasons = {}, []
    for each in shown:
        for step in each.answering():
            if step.is_passed_over:
                reasons.append(f"Step {step.node.id} was skipped. {step.outcome.output}")
            elif step.status == "done" and step.outcome.output.strip():
                outputs[step.node.key] = step.outcome.output
    return "\n\n".join(outputs.values()) or "\n".join(reasons)


def _answer(step: StepState) -> TurnEnded:
    if step.outcome.missing:
        return TurnEnded("AdditionalInformation", step.outcome.output)
    if step.outcome.question:
        return TurnEnded("Clarification", step.outcome.output, lesson=step.outcome.lesson)
    return TurnEnded("Completed", step.outcome.output)
