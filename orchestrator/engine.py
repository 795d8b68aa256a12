"""The loop that carries a turn out: decide, record, launch, await one, record. It alone owns tasks and cancels them."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from orchestrator import events as ev
from orchestrator.addressing import resolve, split_tag
from orchestrator.errors import OrchestratorError, StorageError, did_you_mean
from orchestrator.journal import Journal
from orchestrator.plan import PLANNER, Step
from orchestrator.planner.planner import Decision
from orchestrator.result import warnings_for
from orchestrator.revision import revise
from orchestrator.schedule import Consult, Start, Wait, decide, give_up
from orchestrator.state import State
from orchestrator.user_code import holds_code

_REFUSAL = (
    "Your message holds code, and this team does not run code that it is given. Describe the task in words, "
    "or set `user_code: allow` in the team file."
)


@dataclass(frozen=True, slots=True)
class Engine:
    journal: Journal
    consult: Callable[[Journal], Awaitable[Decision]]
    perform: Callable[[ev.Job], Awaitable[ev.Outcome]]

    async def run_turn(self) -> None:
        """Take the open turn to its end. Cancelling this ends the turn as Interrupted."""
        state = self.journal.state
        tasks: dict[ev.Job, asyncio.Task[ev.Outcome]] = {}
        self.close_orphans()
        try:
            async with asyncio.timeout(state.rules.limits.seconds):
                ending = await self._drive(tasks)
        except TimeoutError:
            await self._cancel(tasks, "cancelled", "The turn ran out of time.")
            ending = give_up(
                state.turn, f"The turn reached its limit of {state.rules.limits.seconds:g} s (limits.seconds)."
            )
        except asyncio.CancelledError:
            await self._cancel(tasks, "interrupted", "Stopped by the user before it finished.")
            self.end(ev.TurnEnded("Interrupted", "Stopped before the turn finished."))
            raise
        finally:
            await _stop(tasks)
        self.end(ending)
        await self.journal.commit()

    def close_orphans(self) -> None:
        """Close the jobs that were running when an earlier process died."""
        turn = self.journal.state.turn
        for job in list(turn.running):
            error = "Interrupted before it finished. It may have done part of its work, or all of it."
            self.journal.record(ev.StepFinished(job, "interrupted", ev.Outcome(error=error)))

    def end(self, ending: ev.TurnEnded) -> None:
        self.journal.record(replace(ending, warnings=warnings_for(self.journal.state.turn, ending)))

    async def _drive(self, tasks: dict[ev.Job, asyncio.Task[ev.Outcome]]) -> ev.TurnEnded:
        journal, state = self.journal, self.journal.state
        ended: asyncio.Queue[ev.Job] = asyncio.Queue()
        while True:
            match decide(state):
                case Start(job):
                    journal.record(ev.StepStarted(job))
                    tasks[job] = asyncio.create_task(self._attempt(job))
                    tasks[job].add_done_callback(lambda _, job=job: ended.put_nowait(job))  # type: ignore[misc]
                case Wait():
                    job = await ended.get()
                    self._finish(job, tasks.pop(job).result())
                case Consult():
                    decision = _guarded(state, _addressed(state) or await self.consult(journal))
                    if isinstance(decision, ev.TurnEnded):
                        return decision
                    journal.record(decision)
                case ev.TurnEnded() as ending:
                    return ending

    async def _attempt(self, job: ev.Job) -> ev.Outcome:
        """A worker's failure is a result like any other, and never its siblings' problem."""
        try:
            return await self.perform(job)
        except StorageError:
            raise
        except OrchestratorError as error:
            return ev.Outcome(error=str(error))
        except (Exception, SystemExit) as error:
            return ev.Outcome(error=f"{type(error).__name__}: {error}")
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return ev.Outcome(error="The worker cancelled its own work.")

    def _finish(self, job: ev.Job, outcome: ev.Outcome) -> None:
        self.journal.record(ev.StepFinished(job, "done" if outcome.error is None else "failed", outcome))

    async def _cancel(self, tasks: dict[ev.Job, asyncio.Task[ev.Outcome]], status: ev.Ending, why: str) -> None:
        await _stop(tasks)
        for job, task in tasks.items():
            if task.cancelled():
                actions = self.journal.state.turn.running[job].actions
                last = actions[-1].outcome if actions and actions[-1].kind != "look" else None
                self.journal.record(ev.StepFinished(job, status, ev.Outcome(last.output if last else "", why)))
            else:
                self._finish(job, task.result())


async def _stop(tasks: dict[ev.Job, asyncio.Task[ev.Outcome]]) -> None:
    running = [task for task in tasks.values() if task.cancel()]
    await asyncio.gather(*running, return_exceptions=True)


def _addressed(state: State) -> ev.Planned | ev.TurnEnded | None:
    """The one-step plan of a message that is meant for a worker. None if it is the Planner's."""
    tag, request = split_tag(state.turn.opening.message)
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
    task = "{input}" if "{" in request else request  # braces in the user's own words are no placeholders
    return revise(state, [Step(1, task, name)], direct=True)


def _guarded(state: State, decision: Decision) -> Decision:
    if isinstance(decision, ev.Planned) and state.rules.user_code == "refuse":
        cards = (state.cards.get(node.send_to) for node in decision.plan)
        if any(card and card.runs_code for card in cards) and holds_code(state.turn.request):
            return ev.TurnEnded("SecurityRisks", _REFUSAL)
    return decision
