"""Keep a bounded number of requests going, and write each result as it comes."""

import asyncio
import contextlib
import itertools
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Protocol

from orchestrator.core.events import Event, Notice, Progress, Signal, Usage
from orchestrator.core.plan import Plan
from orchestrator.core.result import Result, result_of
from orchestrator.engine.approval import approve_all
from orchestrator.errors import OrchestratorError, StorageError, UsageError
from orchestrator.models.base import Report
from orchestrator.models.pool import Pool
from orchestrator.session.batch.files import FAILURES, BadLine, Item, Results
from orchestrator.session.batch.freshness import Basis, Freshness
from orchestrator.session.live import LiveSession, Services
from orchestrator.session.plans import read_plan, request_for
from orchestrator.team.overrides import Overrides
from orchestrator.team.team import Team
from orchestrator.text import some
from orchestrator.transcript.file import FILE_NAME
from orchestrator.transcript.load import summary


@dataclass(frozen=True, slots=True)
class Work:
    """What a runner is to do for one line. Its plan has been read, so a cluster needs no file of it."""

    turns: tuple[str, ...]
    plan: Plan | None = None  # of the first turn


class Runner(Protocol):
    async def run(self, work: Work, workspace: Path, folder: Path) -> Result:
        """Carry the turns out in the session `folder`, which an earlier run may have begun."""

    async def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Mode:
    approve: bool
    plan_only: bool


class LocalRunner:
    """Its sessions share one pool of models, and this process's embeddings and rate limits."""

    def __init__(self, team: Team, report: Report, mode: Mode) -> None:
        self._team, self._report, self._pool = team, report, Pool(is_long_job=True)
        self._services = Services(self._pool.get, approve_all if mode.approve else None, warm_up=False)
        self._plan_only = mode.plan_only

    async def run(self, work: Work, workspace: Path, folder: Path) -> Result:
        overrides, transcript = Overrides(self._team, workspace=workspace), folder / FILE_NAME
        begun = summary(transcript).turns if transcript.exists() else 0
        if begun:
            live = LiveSession.reopen(transcript, overrides, self._services)
        else:
            shutil.rmtree(folder, ignore_errors=True)
            live = LiveSession(folder, *overrides.resolve(None), self._services)
        try:
            results = [result_of(turn, folder.name, live.folders.files) for turn in live.state.turns]
            if begun and (not self._plan_only or _was_stopped_while_planning(live)):
                results[-1] = await live.resume(self._pass_on)
            for message in work.turns[begun:]:
                plan = None if results else work.plan
                results.append(await live.ask(message, self._pass_on, plan=plan, plan_only=self._plan_only))
            return overall(results)
        finally:
            await live.close()

    async def close(self) -> None:
        await self._pool.close()

    def _pass_on(self, event: Event | Signal) -> None:
        if isinstance(event, Notice | Progress):
            self._report(event)


class _Unusable(Exception):
    """A line that gets no result, so that it runs once it is mended."""


@dataclass(frozen=True, slots=True)
class Batch:
    runner: Runner
    results: Results
    sessions: Path
    workspace: Path  # for the requests that name none
    retry_failed: bool
    on_line: Callable[[int, str | None], None]  # called once for each line, with what went wrong if anything did
    freshness: Freshness

    async def run(self, lines: Iterator[Item | BadLine], jobs: int) -> int:
        """Returns how many lines could not be used."""
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(self._take_requests(lines)) for _ in range(jobs)]
        except* OrchestratorError as errors:
            raise errors.exceptions[0] from None
        finally:
            await self.runner.close()
        return sum(task.result() for task in tasks)

    async def _take_requests(self, lines: Iterator[Item | BadLine]) -> int:
        unusable = 0
        for item in lines:
            try:
                problem = await self._take(item)
            except _Unusable as error:
                unusable, problem = unusable + 1, str(error)
            self.on_line(item.line, problem)
        return unusable

    async def _take(self, item: Item | BadLine) -> str | None:
        if isinstance(item, BadLine):
            raise _Unusable(item.problem)
        work = self._work_for(item)
        is_due = self.results.claim(item)
        if isinstance(is_due, BadLine):
            raise _Unusable(is_due.problem)
        return await (self._carry_out(item, work) if is_due else self._renew(item, work))

    def _work_for(self, item: Item) -> Work:
        first, *later = item.turns
        try:
            plan = read_plan(item.plan, self.freshness.workers, item.params)
            if not plan.steps:
                return Work(item.turns)
            return Work((first.strip() or request_for(item.plan, plan), *later), plan)
        except UsageError as error:
            raise _Unusable(str(error)) from None

    async def _renew(self, item: Item, work: Work) -> str | None:
        """Do a finished request again if a file that it read has changed. Returns what went wrong."""
        earlier = self.results.earlier(item)
        if not earlier["read"]:
            return None
        changed = await asyncio.to_thread(self.freshness.changed, item, earlier["read"])
        if not changed:
            return None
        if not earlier["side_effects"]:
            return await self._carry_out(item, work, outdated=earlier["session"])
        self.results.stale[item.key] = changed
        return f"Its result is {staleness(changed)}. To run it again, give it a new id."

    async def _carry_out(self, item: Item, work: Work, outdated: str = "") -> str | None:
        started = time.monotonic()
        result, basis = await self._attempt(item, work, outdated)
        if basis.is_unsettled:  # as when a file was edited between a kill and this run
            result, basis = await self._attempt(item, work, result.session)
        self.results.add(item, result.to_dict() | asdict(basis), time.monotonic() - started)
        return f"{result.stop}: {result.message}" if result.stop in FAILURES else None

    async def _attempt(self, item: Item, work: Work, outdated: str) -> tuple[Result, Basis]:
        try:
            folder = self._folder_for(item, outdated)
            async with _workspace_of(item) as workspace:
                result = await self.runner.run(work, workspace or self.workspace, folder)
            return result, await asyncio.to_thread(self.freshness.basis_of, item, folder)
        except StorageError:
            raise  # every other request would meet it too
        except Exception as error:
            cause = str(error) if isinstance(error, OrchestratorError) else f"{type(error).__name__}: {error}"
            return Result("", "TaskFailure", cause), Basis({}, False)

    def _folder_for(self, item: Item, outdated: str) -> Path:
        """Its latest session, or a new one if that is `outdated`, or failed and is to be retried."""
        folders = (self.sessions / self.results.session_name(item, attempt) for attempt in itertools.count())
        latest, following = next(pair for pair in itertools.pairwise(folders) if not pair[1].exists())
        if latest.name == outdated:
            return following
        if not (self.retry_failed and latest.exists()):
            return latest
        transcript = latest / FILE_NAME
        return following if not transcript.exists() or summary(transcript).stop in (*FAILURES, "Damaged") else latest


def staleness(changed: Sequence[str]) -> str:
    return f"stale: it had side effects, so it was not run again after a change to {some(changed)}"


def _was_stopped_while_planning(live: LiveSession) -> bool:
    """Only such a turn can be resumed with no step run."""
    return live.is_interrupted and live.state.turn.must_hold_plan


def overall(results: Sequence[Result]) -> Result:
    """The last turn's result, with the artifacts and the usage of all."""
    artifacts = tuple(dict.fromkeys(path for result in results for path in result.artifacts))
    return replace(results[-1], artifacts=artifacts, usage=sum((result.usage for result in results), Usage()))


@contextlib.asynccontextmanager
async def _workspace_of(item: Item) -> AsyncIterator[Path | None]:
    if item.files is None:
        yield item.workspace
        return
    with tempfile.TemporaryDirectory(prefix="orchestrator-", ignore_cleanup_errors=True) as name:
        for path in item.files:
            await asyncio.to_thread(_copy, path, Path(name, path.name))
        yield Path(os.path.realpath(name))


def _copy(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copyfile(source, target)
