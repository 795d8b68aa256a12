"""What to do next, as a pure function of the state."""

from dataclasses import dataclass, replace

from orchestrator.core.endings import give_up, natural_ending
from orchestrator.core.events import Job, Planned, TurnEnded
from orchestrator.core.graph import UNSUCCESSFUL, StepState
from orchestrator.core.plan import USER, Step
from orchestrator.core.replan import hand_over, revise
from orchestrator.core.state import State
from orchestrator.text import counted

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


@dataclass(frozen=True, slots=True)
class Match:
    """Find the files that a step forks over."""

    key: int


Command = Start | Wait | Match | Consult | Planned | TurnEnded


def decide(state: State) -> Command:
    turn = state.turn
    if turn.consultation.reply is not None:
        return Consult()
    if turn.plans.rounds and turn.must_hold_plan:
        return TurnEnded("Clarification", _HELD, held=True)
    if turn.graph.handing_over:
        return hand_over(state, turn.graph.handing_over[0])
    if turn.graph.awaiting_files:
        return Match(next(iter(turn.graph.awaiting_files)))

    if turn.refusal:
        return Wait() if turn.jobs.running else TurnEnded("SecurityRisks", turn.refusal)

    job = _next_job(state)
    obstacle = _out_of_steps(state, job) or turn.obstacle or out_of_tokens(state)
    if job and not obstacle:
        return Start(job)
    if turn.jobs.running:
        return Wait()

    if job is None and not turn.consultation.is_steered:
        move = _other_source(state) or natural_ending(state)
        if move:
            return move
    obstacle = _out_of_attempts(state) or obstacle
    if obstacle:
        return give_up(turn, obstacle)
    return Consult()


def out_of_tokens(state: State) -> str | None:
    usage, limit = state.turn.spending.usage, state.rules.limits.tokens
    if usage.prompt_tokens + usage.completion_tokens < limit:
        return None
    return f"The turn reached its limit of {limit:,} tokens (limits.tokens)."


def _out_of_steps(state: State, job: Job | None) -> str | None:
    """A step that has begun may still start its other children."""
    started, limit = state.turn.jobs.steps_started, state.rules.limits.steps
    if job is None or state.turn.spending.steps < limit or (state.turn.plans.rounds, job.key) in started:
        return None
    return f"The turn reached its limit of {counted(limit, 'step')} (limits.steps)."


def _out_of_attempts(state: State) -> str | None:
    complaints = state.turn.consultation.complaints
    if len(complaints) < state.rules.limits.attempts:
        return None
    tries = counted(len(complaints), "attempt")
    return f"The Planner gave no usable reply in {tries} (limits.attempts). The last: {complaints[-1]}"


def _next_job(state: State) -> Job | None:
    turn = state.turn
    running = turn.jobs.running.values()
    if len(running) >= state.rules.limits.parallel:
        return None
    firsts = []
    for worker, queue in turn.graph.ready.items():
        startable = queue
        if turn.consultation.is_steered:  # the rest waits for the Planner, but a fork that has begun is finished
            startable = sorted((priority, job) for priority, job in queue if turn.graph.steps[job.key].has_begun)
        if not startable:
            continue
        is_busy = state.cards[worker].serial and any(run.worker == worker for run in running)
        if not is_busy:
            firsts.append(startable[0])
    if not firsts:
        return None
    _, job = min(firsts)
    return job


def _other_source(state: State) -> Planned | None:
    """A small Planner cannot tell where a fact is kept: what tables lack, documents may hold, and the reverse."""
    turn, plan = state.turn, state.turn.plans.latest
    if plan is None or not plan.shown or plan.given or turn.plans.rounds != 1 or turn.opening.outside:
        return None
    work = list(turn.graph.work())
    lacking = [step for step in work if step.outcome.missing]
    if len(lacking) != 1 or any(step.status in UNSUCCESSFUL for step in work):
        return None
    node = lacking[0].node
    if node.key not in turn.graph.unseen:
        return None
    if any(_needs_table(state, later) for later in lacking[0].dependents):
        return None  # it is waiting for a table, and a quoted sentence is none
    other = _reader_of_the_rest(state, node.send_to)
    if other is None:
        return None
    tasks = [(step.send_to, step.task) for step in plan.init_plan if step.send_to != USER]
    if tasks[1:] == [(other, "{input}")] and state.cards[other].reads == "tables":
        # No rule was found for the query, which now runs without one.
        return replace(revise(state, [Step(node.id, "{input}", other)]), review=plan.review, shown=(node.id,))
    steps = [replace(step, send_to=other) if step.id == node.id else step for step in plan.init_plan]
    return replace(revise(state, steps), review=plan.review, shown=plan.shown)


def _needs_table(state: State, step: StepState) -> bool:
    card = state.cards.get(step.node.send_to)
    return card is not None and (card.runs_code or card.presents)


def _reader_of_the_rest(state: State, worker: str) -> str | None:
    """Who reads the part of the catalogue that `worker` does not, if anything is in it."""
    catalogue, reads = state.turn.catalogue, state.cards[worker].reads
    if reads == "tables" and catalogue.documents:
        rest = "documents"
    elif reads == "documents" and catalogue.tables:
        rest = "tables"
    else:
        return None
    return next((card.name for card in state.rules.cards if card.reads == rest), None)
