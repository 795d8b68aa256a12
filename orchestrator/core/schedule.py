"""What to do next, as a pure function of the state."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from orchestrator.core.events import Job, Planned, TurnEnded
from orchestrator.core.graph import UNSUCCESSFUL, StepState
from orchestrator.core.plan import USER, fill
from orchestrator.core.replan import hand_over, revise
from orchestrator.core.state import State, Turn
from orchestrator.text import clip, counted, last_line, one_line

_MOST_LISTED = 20
_HELD = "The plan is held, and no step has run. Resume the session to run it."


@dataclass(frozen=True, slots=True)
class Start:
    job: Job


@dataclass(frozen=True, slots=True)
class Wait:
    """For a running job to end."""


@dataclass(frozen=True, slots=True)
class Consult:
    """Ask the Planner."""


Command = Start | Wait | Consult | Planned | TurnEnded


def decide(state: State) -> Command:
    turn, limits = state.turn, state.rules.limits
    if turn.consultation.reply is not None:
        return Consult()
    if turn.plans.rounds and turn.must_hold_plan:
        return TurnEnded("Clarification", _HELD, held=True)
    if turn.graph.handing_over:
        return hand_over(state, turn.graph.handing_over[0])

    job = _next_job(state)
    obstacle = turn.obstacle or out_of_tokens(state)
    if (
        job
        and len(turn.jobs.steps_started) >= limits.steps
        and (turn.plans.rounds, job.key) not in turn.jobs.steps_started
    ):
        obstacle = f"The turn reached its limit of {counted(limits.steps, 'step')} (limits.steps)."
    if job and not obstacle:
        return Start(job)
    if turn.jobs.running:
        return Wait()

    if job is None and not turn.consultation.is_steered and (move := _other_source(state) or _natural_ending(state)):
        return move
    if len(turn.consultation.complaints) >= limits.attempts:
        tries = counted(len(turn.consultation.complaints), "attempt")
        last = turn.consultation.complaints[-1]
        obstacle = f"The Planner gave no usable reply in {tries} (limits.attempts). The last: {last}"
    return give_up(turn, obstacle) if obstacle else Consult()


def out_of_tokens(state: State) -> str | None:
    usage, limit = state.turn.spending.usage, state.rules.limits.tokens
    if usage.prompt_tokens + usage.completion_tokens < limit:
        return None
    return f"The turn reached its limit of {limit:,} tokens (limits.tokens)."


def give_up(turn: Turn, cause: str) -> TurnEnded:
    """End in TaskFailure, saying why, what was tried and what came of it."""
    tried = [step for step in turn.graph.work() if step.status != "pending"]
    lines = [cause]
    if tried:
        summaries = (_summary(step, turn.request) for step in tried[-_MOST_LISTED:])
        lines += ["", "What was tried:", *summaries, "", "Tell me how you want to go on."]
    return TurnEnded("TaskFailure", "\n".join(lines))


def _summary(step: StepState, request: str) -> str:
    result = step.outcome.output if step.status == "done" else last_line(step.outcome.text)
    if step.status == "running":
        result = "\n".join(child.outcome.output for child in step.children or () if child.status == "done")
    status = "unfinished" if step.status == "running" else step.status
    task = one_line(fill(step.node.task, request, None, {}), 100)
    return f"- {task} ({status}){': ' if result else ''}{clip(result, 600)}"


def _next_job(state: State) -> Job | None:
    turn = state.turn
    if len(turn.jobs.running) >= state.rules.limits.parallel:
        return None
    ready = turn.graph.ready
    if turn.consultation.is_steered:  # the rest waits for the Planner, but a fork that has begun is finished
        steps = turn.graph.steps
        ready = {name: sorted(each for each in queue if steps[each[1].key].has_begun) for name, queue in ready.items()}
    waiting = {worker: queue[0] for worker, queue in ready.items() if queue}
    if any(state.cards[worker].serial for worker in waiting):
        busy = Counter(run.worker for run in turn.jobs.running.values())
        waiting = {name: first for name, first in waiting.items() if not (state.cards[name].serial and busy[name])}
    return min(waiting.values())[1] if waiting else None


def _other_source(state: State) -> Planned | None:
    """A small Planner cannot tell where a fact is kept: what tables lack, documents may hold, and the reverse."""
    turn, plan = state.turn, state.turn.plans.latest
    lacking = [step for step in turn.graph.work() if step.outcome.missing]
    if not (
        plan
        and plan.shown
        and len(lacking) == 1
        and turn.plans.rounds == 1
        and lacking[0].node.key in turn.graph.unseen
    ):
        return None
    if turn.opening.outside or plan.given:
        return None
    if any((card := state.cards.get(later.node.send_to)) and card.runs_code for later in lacking[0].dependents):
        return None  # code is waiting for a table, and a quoted sentence is none
    node = lacking[0].node
    held = {"tables": turn.catalogue.tables, "documents": turn.catalogue.documents}
    if held.pop(state.cards[node.send_to].reads, None) is None:
        return None
    other = next((card.name for card in state.rules.cards if held.get(card.reads)), None)
    if other is None or any(step.status in UNSUCCESSFUL for step in turn.graph.work()):
        return None
    steps = [replace(step, send_to=other) if step.id == node.id else step for step in plan.init_plan]
    return replace(revise(state, steps), review=plan.review, shown=plan.shown)


def _natural_ending(state: State) -> TurnEnded | None:
    """The ending of a turn that needs no further word from the Planner."""
    turn, graph = state.turn, state.turn.graph
    if turn.opening.rerun:
        return _rerun_report(turn)
    if turn.direct:
        steps = list(graph.work())
        for step in steps:
            if step.status in UNSUCCESSFUL:
                return TurnEnded("TaskFailure", step.outcome.text)
        return _answer(next((step for step in steps if step.outcome.missing), steps[-1]))

    recent = [step for key, step in graph.steps.items() if key in graph.unseen]
    if turn.plans.shown and any(graph.by_id[step.node.id].outcome.missing for step in recent if step.outcome.missing):
        said = (step.outcome.output for step in recent if step.outcome.missing or step.node.id in turn.plans.shown)
        return TurnEnded("AdditionalInformation", "\n\n".join(filter(None, said)))
    recent = [step for step in recent if not step.outcome.missing or graph.by_id.get(step.node.id) is step]
    if turn.plans.shown and (asking := [step for step in recent if step.outcome.question]):
        return _answer(asking[0])
    if state.rules.review == "always" or turn.plans.wants_review or not recent:
        return None
    pending = [step.node.send_to for step in graph.steps.values() if step.status == "pending"]
    clean = all(part.status == "done" for step in recent for part in (step, *(step.children or ())))
    final = [step for step in recent if all(dependent.node.send_to == USER for dependent in step.dependents)]
    if not (clean and pending in ([], [USER]) and all(step.outcome.output.strip() for step in final)):
        return None
    if len(turn.plans.shown) > 1:
        return TurnEnded("Completed", results_of(turn, turn.plans.shown))
    return _answer(final[0]) if len(final) == 1 else None


def results_of(turn: Turn, ids: Iterable[int]) -> str:
    """The results of these steps as one answer. Steps that were merged have one result."""
    steps = (turn.graph.by_id.get(step_id) for step_id in ids)
    outputs = {step.node.key: step.outcome.output for step in steps if step and step.status == "done"}
    return "\n\n".join(output for output in outputs.values() if output.strip())


def _answer(step: StepState) -> TurnEnded:
    if step.outcome.missing:
        return TurnEnded("AdditionalInformation", step.outcome.output)
    return TurnEnded("Clarification" if step.outcome.question else "Completed", step.outcome.output)


def _rerun_report(turn: Turn) -> TurnEnded:
    """Today's results and nothing of the old answer, which a model wrote about the old ones."""
    steps = list(turn.graph.steps.values())
    if not steps:
        return TurnEnded("Completed", "Nothing to rerun: no step of this turn succeeded, or it had none.")
    if len(steps) == 1 and steps[0].status == "done":
        return TurnEnded("Completed", steps[0].outcome.output)
    lines, warnings = [], []
    for step in steps:
        name = f"Step {step.node.id} ({one_line(step.node.task, 100)})"
        if step.status == "done":
            lines.append(f"{name}:\n{step.outcome.output}")
        elif step.status in UNSUCCESSFUL:
            lines.append(f"{name} no longer works:\n{step.outcome.text}")
        else:
            lines.append(f"{name} was not rerun: {step.outcome.error or 'it needs a step that gave no result.'}")
            warnings.append(lines[-1])
        if unwritten := sum(child.status == "skipped" and bool(child.outcome.error) for child in step.children or ()):
            warnings.append(f"{name} was not rerun for {counted(unwritten, 'element')}, which would need a model.")
    failed = any(step.status in UNSUCCESSFUL for step in steps)
    return TurnEnded("TaskFailure" if failed else "Completed", "\n\n".join(lines), tuple(warnings))
