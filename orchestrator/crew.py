"""A team at work in one session: its workers and models, wired to the journal."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping

from orchestrator.approval import Approval, Approver, Gate
from orchestrator.engine import Engine
from orchestrator.events import Job, Outcome
from orchestrator.journal import Journal
from orchestrator.models.base import Model
from orchestrator.plan import PLANNER
from orchestrator.planner.planner import Planner
from orchestrator.templates import Templates
from orchestrator.worker import Setting, StepContext, Worker


class Crew:
    def __init__(
        self,
        journal: Journal,
        setting: Setting,
        workers: Mapping[str, Worker],
        model_of: Callable[[str], Model],
        templates: Templates,
        approver: Approver | None,
    ) -> None:
        self.journal, self.setting, self.templates, self.workers = journal, setting, templates, workers
        self._model_of = model_of
        self._models: dict[str, Model] = {}
        self._gate = Gate(journal, approver)
        self._warming: list[asyncio.Task[None]] = []

    def model_of(self, role: str) -> Model:
        if role not in self._models:
            self._models[role] = self._model_of(role)
        return self._models[role]

    def engine(self) -> Engine:
        return Engine(self.journal, Planner(self.model_of(PLANNER), self.templates).consult, self.perform)

    async def get_approval(self, job: Job, worker: Worker, text: str) -> None:
        if worker.approve:
            await self._gate.let_through(job, Approval(worker.name, text))

    async def perform(self, job: Job) -> Outcome:
        worker = self.workers[self.journal.state.turn.running[job].worker]
        step = StepContext(self, worker, job)
        if worker.acts:
            return await worker.run(step)
        await self.get_approval(job, worker, step.task)
        if not worker.repeatable:
            await self.journal.commit()
        return await step.in_time(worker.run(step))

    def warm_up(self, *, model: bool) -> None:
        """Start what is slow to start. A failure here comes up again, and is reported, when the thing is needed."""
        if self._warming:
            return
        work = [worker.prepare(self.setting) for worker in self.workers.values()]
        if model and self.journal.state.rules.default_agent == PLANNER:
            work.append(self.model_of(PLANNER).prepare(self.journal.show))
        self._warming = [asyncio.create_task(job) for job in work]

    async def close(self) -> None:
        for task in self._warming:
            task.cancel()
        await asyncio.gather(*self._warming, return_exceptions=True)
        for worker in self.workers.values():
            with contextlib.suppress(Exception):
                await worker.close()
