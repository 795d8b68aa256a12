"""Have a team or a workflow do a step, as a turn of its own on the same loop, recorded inside that step."""

from dataclasses import replace

from orchestrator.core import events as ev
from orchestrator.core.addressing import split_tag
from orchestrator.core.plan import PLANNER, QUESTIONS
from orchestrator.core.result import NOTHING_RAN, Result, basis_of, result_of
from orchestrator.core.state import Turn
from orchestrator.engine.executor import Executor
from orchestrator.engine.inbox import Inbox
from orchestrator.engine.loop import TurnLoop
from orchestrator.engine.step import StepContext
from orchestrator.engine.worker import Worker
from orchestrator.errors import StepError
from orchestrator.session.opening import opening_of
from orchestrator.team.composed import TeamWorker, WorkflowWorker


async def delegate(outer: Executor, job: ev.Job, step: StepContext, attempt: int) -> ev.Outcome:
    """Each attempt, counted from 0, is a turn. One that is on record is not taken again, but finished if need be."""
    worker = outer.workers[outer.state.turn.jobs.running[job].worker]
    inner = _executor_for(outer, job, worker)
    state = inner.state
    if attempt == len(state.turns):
        _check_may_repeat(state.turns, worker)
        inner.recorder.record(await _opening(inner, worker, step))
    turn = state.turns[attempt]
    if turn.ending and turn.ending.stop == "Interrupted":
        inner.recorder.record(ev.TurnResumed())
    if turn.ending is None:
        _check_has_workers(inner, worker)
        loop = TurnLoop(
            inner.recorder, inner.consult, inner.perform, Inbox(), inner.folders, _as_it_is, seats=inner.seats
        )
        await loop.run_turn()
    result = result_of(turn, "", outer.folders.files).for_models
    return _outcome_of(turn, result, worker.name, step)


async def _as_it_is(ending: ev.TurnEnded) -> ev.TurnEnded:
    """The step's own `output` is enforced outside, as for any worker."""
    return ending


def _executor_for(outer: Executor, job: ev.Job, worker: Worker) -> Executor:
    config = replace(outer.state.config, at=0)
    if isinstance(worker, TeamWorker):
        inner = outer.inside(job, worker.staff.workers, worker.staff.config)
        prefix = f"{outer.state.full_name(worker.name)}/"
        config = replace(worker.staff.configured, workspace=config.workspace, prefix=prefix)
    else:
        inner = outer.inside(job, outer.workers, outer.config)
    if replace(inner.state.config, at=0) != config:
        inner.recorder.record(config)
    return inner


def _check_may_repeat(earlier: list[Turn], worker: Worker) -> None:
    """A better result is not worth the same effect twice."""
    has_called = any(action.kind == "call" for turn in earlier for action in turn.actions)
    if has_called and not worker.is_safe_to_repeat:
        raise StepError(f"{worker.name}'s result was sent back, but its steps have had effects, so none is repeated.")


def _check_has_workers(inner: Executor, worker: Worker) -> None:
    for step in inner.state.turn.graph.work():
        if step.status != "done" and step.node.send_to not in inner.workers:
            raise StepError(f"{worker.name} no longer has {step.node.send_to}, whom its unfinished steps need.")


async def _opening(inner: Executor, worker: Worker, step: StepContext) -> ev.TurnStarted:
    agent = inner.state.rules.default_agent
    message = step.render("delegate")
    if split_tag(message)[0]:  # a ticket that begins with an @name addresses nobody
        message = f"@{agent} {message}"
    at_planner = isinstance(worker, TeamWorker) and agent == PLANNER
    opening = await opening_of(inner, message, at_planner=at_planner, with_skills=False)
    opening = replace(opening, date=step.today, skills=step.skills, context=_question_before(step))
    if isinstance(worker, WorkflowWorker):
        return replace(opening, plan=worker.plan.steps, show=worker.plan.show, params=worker.plan.params)
    return opening


def _question_before(step: StepContext) -> str:
    """Each step starts afresh, unless it brings the answer to what the last one asked."""
    if not (step.follows_question and step.memory):
        return ""
    return "\n".join(f"{message.role}: {message.content}" for message in step.memory[-1])


def _outcome_of(turn: Turn, result: Result, name: str, step: StepContext) -> ev.Outcome:
    if result.stop == "SecurityRisks":
        return ev.Outcome(error=result.message, failure="refused")
    shared = ev.Outcome(artifacts=tuple(turn.artifacts), warnings=_warnings(turn, result, name))
    if result.stop == "Completed":
        return _answer(turn, result, shared)
    if result.stop not in QUESTIONS or step.item is not None:
        return replace(shared, error=result.message)
    return replace(
        shared,
        output=result.message,
        question=True,
        missing=result.stop == "AdditionalInformation" or step.is_intermediate,  # no later step builds on a question
        memory=(ev.Message("user", turn.request), ev.Message("assistant", result.message)),
        lesson=turn.ending.lesson if turn.ending else None,
    )


def _answer(turn: Turn, result: Result, shared: ev.Outcome) -> ev.Outcome:
    """With the last table that it rests on. An answer that is one step's result is all of that step's list too."""
    outcome = replace(shared, output=result.message, data=result.data, check=result.check, how=result.how)
    for job in turn.jobs.finished:
        outcome = replace(outcome, read=(*outcome.read, *turn.graph.part(job).outcome.read))
    for step in basis_of(turn):
        given = step.outcome
        outcome = replace(outcome, printed=(*outcome.printed, *given.printed))
        if given.table:
            outcome = replace(outcome, table=given.table, sources=given.sources, stamps=given.stamps)
        if given.output == result.message:
            outcome = replace(outcome, items=given.items, whole=given.whole, is_cut=given.is_cut)
    return outcome


def _warnings(turn: Turn, result: Result, name: str) -> tuple[str, ...]:
    """Those about the turn as a whole say which turn, since its steps have numbers of their own."""
    warnings = []
    for warning in result.warnings:
        if warning in turn.warnings:
            warnings.append(warning)
        elif warning == NOTHING_RAN:
            warnings.append(f"{name} ran nothing: its answer comes from the model alone.")
        else:
            warnings.append(f"In {name}: {warning}")
    return tuple(warnings)
