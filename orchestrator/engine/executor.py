"""Do a session's jobs: give each to its worker, and record the worker's model calls and actions."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from orchestrator.core import events as ev
from orchestrator.core.addressing import resolve
from orchestrator.core.plan import PLANNER, fill
from orchestrator.core.state import Run, in_one_order
from orchestrator.engine.approval import Approval, Approvals, Approver
from orchestrator.engine.config import EngineConfig
from orchestrator.engine.critic import run_with_critic
from orchestrator.engine.picking import picked
from orchestrator.engine.plan_file.running import run_as_written
from orchestrator.engine.planner.consult import Decision, consult
from orchestrator.engine.provenance import files_read, with_digests, with_stamps, with_versions_named
from orchestrator.engine.seats import Seats
from orchestrator.engine.skills import SkillLibrary
from orchestrator.engine.step import StepContext
from orchestrator.engine.worker import Worker, outcome_of
from orchestrator.errors import StorageError
from orchestrator.models.base import Model, Report
from orchestrator.models.calls import Build, OnFirst, call_in_turn, call_model, call_together
from orchestrator.models.embeddings import Embedder
from orchestrator.models.relevance import Picker
from orchestrator.models.spec import ModelSpec
from orchestrator.sandbox.folders import Folders
from orchestrator.transcript.recorder import InnerRecorder, Recorder

Delegate = Callable[["Executor", ev.Job, StepContext, int], Awaitable[ev.Outcome]]


class Executor:
    def __init__(
        self,
        recorder: Recorder,
        folders: Folders,
        workers: Mapping[str, Worker],
        config: EngineConfig,
        models: Callable[[ModelSpec], Model],
        approver: Approver | None,
        library: SkillLibrary,
        delegate: Delegate,
    ) -> None:
        self.recorder, self._folders, self.config, self.workers = recorder, folders, config, workers
        self.state, self.library = recorder.state, library
        # What a job had recorded before it was interrupted, so as not to repeat it.
        self._unused: dict[ev.Job, Run] = {}
        self._models = models
        self._approvals = Approvals(recorder, approver)
        self._warming: dict[str, asyncio.Task[None]] = {}  # by role
        self._delegate = delegate
        self.seats = Seats()

    def inside(self, job: ev.Job, workers: Mapping[str, Worker], config: EngineConfig) -> "Executor":
        """For the turn that these workers take inside a job."""
        recorder = InnerRecorder(self.recorder, job)
        inner = Executor(recorder, self._folders, workers, config, self._models, None, self.library, self._delegate)
        inner.seats, inner._approvals = self.seats, self._approvals.inside(recorder)
        return inner

    async def delegate(self, job: ev.Job, step: StepContext, attempt: int) -> ev.Outcome:
        return await self._delegate(self, job, step, attempt)

    @property
    def folders(self) -> Folders:
        return replace(self._folders, read=self.state.file_readings)

    def model_of(self, role: str) -> Model:
        return self._models(self.config.spec_of(role))

    def reporter(self) -> Report:
        loop = asyncio.get_running_loop()

        def report(signal: ev.Notice | ev.Progress) -> None:
            loop.call_soon_threadsafe(self.recorder.show, signal)

        return report

    def track(self, checklist: ev.ChecklistChanged) -> None:
        self.recorder.record(checklist)

    def picker(self) -> Picker:
        return Picker(Embedder(self.config.embeddings, self.reporter()))

    async def consult(self, recorder: Recorder) -> Decision:
        return await consult(recorder, self.model_of(PLANNER), self.config, self.picker())

    async def perform(self, job: ev.Job) -> ev.Outcome:
        worker, opening = self._worker_of(job), self.state.turn.opening
        node = self.state.turn.graph.steps[job.key].node
        if earlier := self.state.turn.jobs.cut_short.get(job):
            self._unused[job] = replace(earlier, calls=list(earlier.calls), actions=list(earlier.actions))

        async def attempt(step: StepContext) -> ev.Outcome:
            outcome = await run(step)
            read = files_read(self.state.turn, job, worker, outcome, self.folders.workspace)
            outcome = replace(outcome, warnings=(*outcome.warnings, *step.warnings), read=read)
            outcome = await with_digests(outcome, self.folders.workspace)
            outcome = with_stamps(outcome, self.state.turn, self.folders.workspace)
            return with_versions_named(outcome, worker, self.folders)

        def work(step: StepContext) -> Awaitable[ev.Outcome]:
            return picked(worker, step, opening.pick) if opening.pick else outcome_of(worker, step)

        async def run(step: StepContext) -> ev.Outcome:
            if node.run is not None:
                return await run_as_written(worker, step, node)
            if worker.acts:
                return await work(step)
            await self._get_approval(job, step.task)
            if not worker.repeatable:
                await self.recorder.commit()
            return await step.in_time(work(step))

        try:
            if opening.rerun or opening.pick or opening.kept or node.run is not None:
                return await attempt(StepContext(self, worker, job))
            outcome, score = await run_with_critic(self, worker, job, attempt)
        finally:
            self._unused.pop(job, None)
        if self.config.save_score and score >= self.config.save_score:
            self._keep_skill(job)
        return outcome

    async def call(self, role: str, job: ev.Job, build: Build, history: int) -> ev.ModelCalled:
        if (earlier := self._unused.get(job)) and earlier.calls:
            return earlier.calls.pop(0)
        return await call_model(self.recorder, self.model_of(role), role, job, build, history)

    async def call_together(
        self, role: str, job: ev.Job, builds: Sequence[Build], on_first: OnFirst
    ) -> list[ev.ModelCalled]:
        earlier = self._unused.get(job)
        if earlier and earlier.calls:
            return await call_in_turn(lambda build: self.call(role, job, build, 0), builds, on_first)
        return await call_together(self.recorder, self.model_of(role), role, job, builds, on_first)

    async def act(self, job: ev.Job, kind: str, text: str, action: Callable[[], Awaitable[ev.Outcome]]) -> ev.Outcome:
        earlier = self._unused.get(job)
        for done in earlier.actions if earlier else ():
            if earlier and done.outcome and done.has_effects and (done.kind, done.text) == (kind, text):
                earlier.actions.remove(done)
                return done.outcome
        if kind not in ev.READS and self._may_have_been_done(job, text):
            await self._approvals.require_again(job, Approval(self._worker_of(job).name, text, is_repeat=True))
        elif kind not in ev.READS:
            await self._get_approval(job, text)
        self.recorder.record(ev.ActionStarted(job, kind, text))
        if kind not in ev.READS:
            await self.recorder.commit()
        try:
            outcome = await action()
        except asyncio.CancelledError as stopped:
            if changes := tuple(getattr(stopped, "__notes__", ())):  # what a program had done by then
                self.recorder.record(
                    ev.ActionFinished(job, ev.Outcome("", "Stopped.", warnings=changes, failure="uncertain"))
                )
            raise
        return self.recorder.record(ev.ActionFinished(job, outcome)).outcome

    def _may_have_been_done(self, job: ev.Job, text: str) -> bool:
        """Whether this turn began the same thing before, and never learnt how it ended."""
        turn, worker = self.state.turn, self._worker_of(job)
        earlier = turn.jobs.latest_actions.get((worker.name, in_one_order(text)))
        if earlier is None or worker.is_safe_to_repeat:
            return False
        if earlier.outcome is None:  # unless it is a sibling's, and still running
            return earlier not in (turn.jobs.running[earlier.job].actions if earlier.job in turn.jobs.running else ())
        return earlier.outcome.failure in ("timeout", "uncertain")

    async def _get_approval(self, job: ev.Job, text: str) -> None:
        if (worker := self._worker_of(job)).approve:
            await self._approvals.require(job, Approval(worker.name, text))

    def _keep_skill(self, job: ev.Job) -> None:
        turn = self.state.turn
        actions = turn.jobs.running[job].actions
        programs = [action.text for action in actions if action.kind == "python"]
        looks = [action.text for action in actions if action.is_look and action.outcome and not action.outcome.error]
        if programs:
            node = turn.graph.steps[job.key].node
            task = fill(node.task, turn.request, None, node.params)
            code = "\n".join([*looks, programs[-1]])  # which may use what they defined
            try:
                self.recorder.show(ev.Notice(f"Kept as the skill {self.library.save(task, code).name}."))
            except StorageError as error:
                self.recorder.show(ev.Notice(str(error)))

    def _worker_of(self, job: ev.Job) -> Worker:
        return self.workers[self.state.turn.jobs.running[job].worker]

    def warm_up(self, *, is_idle: bool) -> None:
        """Start what is slow to start. A failure here comes up again, and is reported, when the thing is needed.

        Beside a worker that answers from the catalogue most questions need no kernel, so it waits for idle time.
        """
        readers = [name for name, worker in self.workers.items() if worker.reads]
        self.prepare(self.workers if is_idle or not readers else readers)
        if self.state.rules.default_agent == PLANNER and PLANNER not in self._warming:
            self._warming[PLANNER] = asyncio.create_task(self.model_of(PLANNER).prepare(self.recorder.show))

    def warm_up_for(self, tag: str) -> None:
        """Only a worker that answers from the catalogue. A kernel waits for the plan, which may be refused."""
        name = resolve(tag, self.workers)
        if name is not None and name != PLANNER and self.workers[name].reads:
            self.prepare([name])

    def prepare(self, names: Iterable[str]) -> None:
        for name in names:
            if name in self.workers and name not in self._warming:
                self._warming[name] = asyncio.create_task(self.workers[name].prepare(self.folders))

    async def close(self) -> None:
        for task in self._warming.values():
            task.cancel()
        await asyncio.gather(*self._warming.values(), return_exceptions=True)
        for worker in self.workers.values():
            with contextlib.suppress(Exception):
                await worker.close()
