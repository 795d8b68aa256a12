"""The loop that carries a turn out: decide, record, launch, await one, record. It alone owns tasks and cancels them."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from orchestrator.core import events as ev
from orchestrator.core.addressing import resolve, split_tag
from orchestrator.core.elements import as_text
from orchestrator.core.endings import give_up
from orchestrator.core.plan import PLANNER, USER, Plan, Step, as_task
from orchestrator.core.replan import revise
from orchestrator.core.result import warnings_for
from orchestrator.core.schedule import Consult, Match, Start, Wait, decide
from orchestrator.core.state import State, Turn
from orchestrator.engine.forks import files_matched, store_tables
from orchestrator.engine.grounding import ungrounded_claims
from orchestrator.engine.inbox import Inbox
from orchestrator.engine.output import with_output
from orchestrator.engine.planner.consult import Decision
from orchestrator.engine.seats import Seats
from orchestrator.engine.user_code import holds_code, parameter_with_code
from orchestrator.errors import BadReply, CostLimit, NeedsModel, OrchestratorError, StorageError, did_you_mean
from orchestrator.sandbox.folders import Folders
from orchestrator.transcript.recorder import Recorder

_REFUSAL = (
    "{} holds code, and this team does not run code that it is given. Describe the task in words, "
    "or set `user_code: allow` in the team file."
)


@dataclass(frozen=True, slots=True)
class TurnLoop:
    recorder: Recorder
    consult: Callable[[Recorder], Awaitable[Decision]]
    perform: Callable[[ev.Job], Awaitable[ev.Outcome]]
    inbox: Inbox
    folders: Folders
    shape: Callable[[ev.TurnEnded], Awaitable[ev.TurnEnded]]  # gives the answer its `data`
    conclude: Callable[[ev.TurnEnded], ev.TurnEnded] | None = None  # has the last word on how the turn ends
    seats: Seats = field(default_factory=Seats)

    async def run_turn(self) -> None:
        """Take the open turn to its end. Cancelling this ends the turn as Interrupted."""
        state = self.recorder.state
        tasks: dict[ev.Job, asyncio.Task[ev.StepFinished]] = {}
        close_orphans(self.recorder)
        try:
            async with asyncio.timeout(state.rules.limits.seconds):
                ending = await self.shape(await self._drive(tasks))
                await store_tables(state.turn.graph.work(), self.folders)  # for a follow-up
        except TimeoutError:
            await self._cancel(tasks, "cancelled", "The turn ran out of time.")
            cause = f"The turn reached its limit of {state.rules.limits.seconds:g} s (limits.seconds)."
            ending = replace(give_up(state.turn, cause), forced=True)
        except asyncio.CancelledError:
            await self._cancel(tasks, "interrupted", "Stopped by the user before it finished.")
            self._steer(self.inbox.close())
            end_turn(self.recorder, ev.TurnEnded("Interrupted", "Stopped before the turn finished.", forced=True))
            raise
        finally:
            await self._clear_seats(tasks)
        self._steer(self.inbox.close())
        if self.conclude:
            ending = self.conclude(ending)
        end_turn(self.recorder, _keeping_held_plan(state.turn, ending))
        await self.recorder.commit()

    async def _drive(self, tasks: dict[ev.Job, asyncio.Task[ev.StepFinished]]) -> ev.TurnEnded:
        recorder, state = self.recorder, self.recorder.state
        ended: asyncio.Queue[ev.Job | None] = asyncio.Queue()  # None: the user has sent a message, or a seat is free
        loop = asyncio.get_running_loop()
        self.inbox.wake = lambda: loop.call_soon_threadsafe(ended.put_nowait, None)
        while True:
            if not state.turn.consultation.given:
                self._steer(self.inbox.take())
            match decide(state):
                case Start(job) if self.seats.take(state, job, lambda: ended.put_nowait(None)):
                    recorder.record(ev.StepStarted(job))
                    tasks[job] = asyncio.create_task(self._attempt(job))
                    tasks[job].add_done_callback(lambda _, job=job: ended.put_nowait(job))  # type: ignore[misc]
                case Match(key):
                    recorder.record(await files_matched(state, self.folders, key))
                case Start() | Wait():
                    if finished := await ended.get():
                        self.seats.leave(state, finished)  # only now, so that no next start is recorded before this end
                        recorder.record(tasks.pop(finished).result())
                case Consult() | ev.Planned() | ev.TurnEnded() as move:
                    fixed = addressed(state) if isinstance(move, Consult) else move
                    decision = guarded(state, fixed or await self.consult(recorder))
                    is_last = isinstance(decision, ev.TurnEnded)
                    if (is_last or not fixed) and self._steer(self.inbox.take(close_if_empty=is_last)):
                        continue  # the decision did not know of these
                    if isinstance(decision, ev.TurnEnded):
                        return decision
                    recorder.record(decision)

    async def _clear_seats(self, tasks: dict[ev.Job, asyncio.Task[ev.StepFinished]]) -> None:
        try:
            await _stop(tasks)
        finally:
            for job in tasks:
                self.seats.leave(self.recorder.state, job)

    def _steer(self, messages: list[str]) -> bool:
        for message in messages:
            self.recorder.record(ev.Steered(message))
        return bool(messages)

    async def _attempt(self, job: ev.Job) -> ev.StepFinished:
        """A worker's failure is a result like any other, and never its siblings' problem."""
        try:
            outcome = await self._typed_outcome(job)
        except StorageError:
            raise
        except NeedsModel as error:
            return ev.StepFinished(job, "skipped", ev.Outcome(error=str(error)))
        except CostLimit as error:
            outcome = ev.Outcome(error=str(error), failure="cost")
        except OrchestratorError as error:
            outcome = ev.Outcome(error=str(error))
        except (Exception, SystemExit) as error:
            outcome = ev.Outcome(error=f"{type(error).__name__}: {error}")
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            outcome = ev.Outcome(error="The worker cancelled its own work.")
        return ev.StepFinished(job, "done" if outcome.error is None else "failed", outcome)

    async def _typed_outcome(self, job: ev.Job) -> ev.Outcome:
        turn = self.recorder.state.turn
        node = turn.graph.steps[job.key].node
        await store_tables([turn.graph.steps[link.key] for link in node.links], self.folders)
        return with_output(await self.perform(job), node.output, is_rerun=turn.opening.rerun)

    async def _cancel(self, tasks: dict[ev.Job, asyncio.Task[ev.StepFinished]], status: ev.Ending, why: str) -> None:
        await _stop(tasks)
        state = self.recorder.state
        for job, task in tasks.items():
            self.recorder.record(_cut_short(state, job, status, why) if task.cancelled() else task.result())


def close_orphans(recorder: Recorder) -> None:
    """Close the jobs that were running when an earlier process died."""
    why = "Interrupted before it finished. It may have done part of its work, or all of it."
    for job in list(recorder.state.turn.jobs.running):
        recorder.record(_cut_short(recorder.state, job, "interrupted", why))


def end_turn(recorder: Recorder, ending: ev.TurnEnded) -> None:
    warnings = ungrounded_claims(recorder.state, ending.message) if ending.stop == "Completed" else []
    if ending.data is not None and not warnings:
        warnings = ungrounded_claims(recorder.state, as_text(ending.data), is_retold=ending.is_reshaped)
    ending = replace(ending, ungrounded=bool(warnings))
    recorder.record(replace(ending, warnings=(*warnings_for(recorder.state.turn, ending), *warnings)))


def _keeping_held_plan(turn: Turn, ending: ev.TurnEnded) -> ev.TurnEnded:
    """A change that brought no new plan must not cost the user the one that was held."""
    if ending.stop != "TaskFailure" or turn.last_held is None or turn.plans.latest is not None:
        return ending
    warning = f"The plan could not be changed, and is held as it was. {ending.message}"
    return ev.TurnEnded("Clarification", warning, (warning,), forced=True, held=True)


def _cut_short(state: State, job: ev.Job, status: ev.Ending, why: str) -> ev.StepFinished:
    outputs = [
        action.outcome.output
        for action in state.turn.jobs.running[job].actions
        if action.has_effects and action.outcome
    ]
    return ev.StepFinished(job, status, ev.Outcome("".join(outputs[-1:]), why))


async def _stop(tasks: dict[ev.Job, asyncio.Task[ev.StepFinished]]) -> None:
    running = [task for task in tasks.values() if task.cancel()]
    await asyncio.gather(*running, return_exceptions=True)


def addressed(state: State) -> ev.Planned | ev.TurnEnded | None:
    """The user's own plan, or the one step of a message that is meant for a worker. None if it is the Planner's."""
    if state.turn.consultation.given:
        return _given(state, state.turn.consultation.given)
    if state.turn.plans.rounds or state.turn.steers:
        return None
    pick = state.turn.opening.pick
    if pick:
        return revise(state, [Step(1, as_task(pick.task), pick.worker)], direct=True)
    tag, request = split_tag(state.turn.opening.message)
    if state.turn.opening.kept:
        return revise(state, [Step(1, as_task(request), keeper_of(state, tag) or "")], direct=True)
    name = resolve(tag, state.cards) if tag else state.rules.default_agent
    if name is None:
        known = ", ".join(f"@{name}" for name in (*state.cards, PLANNER))
        return ev.TurnEnded(
            "Clarification", f"Nobody is called @{tag}.{did_you_mean(tag or '', state.cards)} The team: {known}."
        )
    if not request.strip():
        return ev.TurnEnded("Clarification", f"What should {name} do? Write it after the name.")
    if name == PLANNER:
        return None
    output = state.turn.opening.output if state.cards[name].gives_only_text else None
    return revise(state, [Step(1, as_task(request), name, output=output)], direct=True)


def keeper_of(state: State, tag: str | None) -> str | None:
    """Who would run a kept query for a message with this @name. None if the message is another worker's."""
    name = resolve(tag, state.cards) if tag else state.rules.default_agent
    analysts = [card.name for card in state.rules.cards if card.reads == "tables"]
    if name == PLANNER and not tag and analysts:
        return analysts[0]
    return name if name in analysts else None


def _given(state: State, plan: Plan) -> ev.Planned | ev.TurnEnded:
    steps = plan.steps
    try:
        planned = replace(revise(state, steps, show=plan.show, params=plan.params), given=True)
    except BadReply as error:
        return ev.TurnEnded("TaskFailure", f"The plan cannot be run. {error}")
    if plan.show:
        return replace(planned, shown=plan.show, is_final=True)
    if state.rules.review == "always":
        return planned
    work = [step for step in steps if step.send_to != USER]
    needed = {step_id for step in work for step_id in step.prerequisites()}
    reported = {step_id for step in steps if step.send_to == USER for step_id in step.prerequisites()}
    return replace(planned, shown=tuple(step.id for step in work if step.id in reported or step.id not in needed))


def guarded(state: State, decision: Decision) -> Decision:
    if isinstance(decision, ev.Planned) and state.rules.user_code == "refuse":
        coders = [card.name for card in state.cards.values() if card.runs_code or card.leads_to_code]
        programs = [node for node in decision.plan if node.send_to in coders]
        if programs and holds_code(state.users_request):
            return ev.TurnEnded("SecurityRisks", _REFUSAL.format("Your message"))
        if any(node.run is None for node in programs):  # under `run`, a parameter is only ever a value
            earlier = [step.node for step in state.turn.graph.steps.values()]
            name = parameter_with_code([*earlier, *decision.plan])
            if name:
                return ev.TurnEnded("SecurityRisks", _REFUSAL.format(f"The parameter `{name}`"))
    return decision
