"""A live session: a transcript that is open for writing, and the executor that adds to it."""

import asyncio
import os
import shutil
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from orchestrator.core import events as ev
from orchestrator.core.lessons import answer_in
from orchestrator.core.plan import Plan
from orchestrator.core.result import Result, result_of
from orchestrator.core.state import State, Turn
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.profiling import catalogue_of
from orchestrator.data.workspace import listing_of
from orchestrator.engine.approval import Approver
from orchestrator.engine.executor import Executor
from orchestrator.engine.loop import close_orphans, end_turn
from orchestrator.engine.skills import SkillLibrary
from orchestrator.errors import StorageError, UsageError
from orchestrator.models.base import Model
from orchestrator.models.spec import ModelSpec
from orchestrator.sandbox.backups import Backups
from orchestrator.sandbox.folders import Folders, url_envs_in
from orchestrator.session.delegating import delegate
from orchestrator.session.keeping import is_keep, keep
from orchestrator.session.messages import check_message
from orchestrator.session.picking import is_pick
from orchestrator.session.plans import GivenPlan, Params, read_plan, read_replacement, request_for
from orchestrator.session.recipe import recipes
from orchestrator.session.setup import with_databases
from orchestrator.session.tracing import tracer_for_session
from orchestrator.session.turns import Turns
from orchestrator.session.undo import Undone, undo
from orchestrator.session.wanted import Output, wanted_by
from orchestrator.team.overrides import Overrides
from orchestrator.team.team import Team
from orchestrator.transcript import file as transcript
from orchestrator.transcript.load import Recording, load, new_folder
from orchestrator.transcript.logs import log
from orchestrator.transcript.privacy import mask_urls
from orchestrator.transcript.recorder import Observer, Recorder
from orchestrator.version import __version__


@dataclass(frozen=True, slots=True)
class Services:
    models: Callable[[ModelSpec], Model]
    approver: Approver | None = None
    warm_up: bool = True  # start kernels while the Planner thinks, at the risk of not needing them


class LiveSession:
    @classmethod
    def start(cls, sessions: Path, overrides: Overrides, services: Services) -> Self:
        return cls(new_folder(sessions), *overrides.resolve(None), services)

    @classmethod
    def reopen(cls, path: Path, overrides: Overrides, services: Services) -> Self:
        if path.name != transcript.FILE_NAME:
            raise UsageError(f"{path} is not in a session's folder. Fork it to go on from it.")
        writer = transcript.Writer(path.parent)
        try:
            state = load(path).state
            state.always_approved.clear()  # a transcript may be someone else's
            return cls(path.parent, *overrides.resolve(state.config), services, (writer, state))
        except BaseException:
            writer.close()
            raise

    @classmethod
    def start_rerun(cls, recording: Recording, sessions: Path, overrides: Overrides, services: Services) -> Self:
        live = cls(new_folder(sessions), *overrides.resolve(recording.state.config), services, rerun_of=recording.id)
        live.turns.to_rerun.extend(recipes(recording.state.turns))
        return live

    def __init__(
        self,
        folder: Path,
        team: Team,
        workspace: Path,
        services: Services,
        opened: tuple[transcript.Writer, State] | None = None,
        rerun_of: str = "",
    ) -> None:
        workers = team.make_workers()
        roles = team.roles(workers.values())
        self.roles = [] if rerun_of else roles  # those that may call a model
        team.check_models(self.roles)
        self.folder, self.team = folder, team
        databases = url_envs_in(*(worker.options.get("databases", {}) for worker in workers.values()))
        self.folders = Folders(workspace, folder, folder.parent, tuple(team.file.unhide), databases=databases)
        self._writer, self.state = opened or (transcript.Writer(folder), State())
        keys = (os.environ.get(team.spec_of(role).api_key_env or "", "") for role in roles)
        self._writer.secrets = transcript.all_secrets(
            [*keys, *(text for each in workers.values() for text in each.secrets)]
        )
        self._trace = tracer_for_session(folder.name, self.state, team.spec_of)
        self.recorder = Recorder(self.state, self._writer, self._show)
        self.executor = Executor(
            self.recorder,
            self.folders,
            workers,
            team.engine_config,
            services.models,
            services.approver,
            SkillLibrary(team.skills_folder(folder.parent), is_private=not team.file.skills.folder),
            delegate,
        )
        self.turns = Turns(self.executor, self.roles, services.warm_up)
        self.observer_between_turns: Observer | None = None
        self._observer: Observer | None = None
        self._turn: asyncio.Task[None] | None = None
        self._one_turn = asyncio.Lock()
        self._is_new, self._warms_up = opened is None, services.warm_up

        config = team.configured((worker.card for worker in workers.values()), workspace)
        if rerun_of:  # one at a time, as the order in which they first ran may be all that connects two steps
            config = replace(config, rules=replace(config.rules, limits=replace(config.rules.limits, parallel=1)))
        try:
            if opened:
                self._writer.drop_torn_line()
                if self.state.turns:
                    close_orphans(self.recorder)
            else:
                self.recorder.record(ev.SessionStarted(ev.FORMAT, __version__, rerun_of))
            if not opened or replace(self.state.config, at=0) != config:
                self.recorder.record(config)
        except BaseException:
            self._writer.close()
            raise
        for role in self.roles:
            self.executor.model_of(role)  # so that a local model stays loaded when another session closes

    @property
    def is_interrupted(self) -> bool:
        state = self.state
        return bool(state.turns) and (state.turn.ending is None or state.turn.ending.stop == "Interrupted")

    async def resume(
        self,
        observer: Observer | None = None,
        *,
        plan: GivenPlan | None = None,
        params: Params | None = None,
        change: str = "",
        plan_only: bool = False,
    ) -> Result:
        """Rerun the next turn, finish an interrupted one, or run a held plan. Otherwise give the last result again."""
        state, given = self.state, Plan()
        if params and plan is None:
            raise UsageError("Parameters belong to a plan. Name its file too.")
        if plan is not None or change:
            turn = self._held_turn()
            if change and turn.direct:
                raise UsageError(
                    "This plan did not come from the Planner, so it can be edited but not changed in words."
                )
            check_message(change or "-")
            if plan is not None:
                given = read_replacement(plan, self.executor.workers, params, turn)
        if self.turns.to_rerun:
            return await self._take_turn(self.turns.rerun, observer)
        if not state.turns:
            raise UsageError(f"Session {self.folder.name} has no turn to resume. Ask it something.")
        if not (self.is_interrupted or state.turn.is_held):
            return result_of(state.turn, self.folder.name, self.folders.files)
        if state.turn.opening.rerun:
            raise UsageError("This rerun was interrupted. Rerun the original session again.")
        for step in state.turn.graph.work():
            if step.status != "done" and step.node.send_to not in state.cards and not (given.steps or change):
                raise UsageError(
                    f"The unfinished turn needs the worker {step.node.send_to}. Pass a --team that has it."
                )
        return await self._take_turn(lambda: self.turns.go_on(given, change, plan_only), observer)

    async def ask(
        self,
        message: str,
        observer: Observer | None = None,
        *,
        plan: GivenPlan | None = None,
        params: Params | None = None,
        plan_only: bool = False,
        output: Output | None = None,
    ) -> Result:
        wanted = wanted_by(output)
        given = read_plan(plan, self.executor.workers, params)
        if given.steps and not message.strip():
            message = request_for(plan, given)
        check_message(message)
        if is_pick(message):
            if plan is not None:
                raise UsageError("A pick takes no plan. Give /pick by itself.")
            return await self._take_turn(lambda: self.turns.pick(message), observer)
        if is_keep(message):
            return await self._keep(message)
        if plan is None and self.state.lesson_on_offer and answer_in(message) is not None:
            return await self._take_turn(lambda: self.turns.consent(message), observer)
        return await self._take_turn(lambda: self.turns.new(message, given, plan_only, wanted), observer)

    def steer(self, message: str) -> bool:
        """Safe from any thread."""
        check_message(message)
        return self.turns.inbox.put(message)

    async def drop_plan(self) -> Result:
        async def drop() -> None:
            self.recorder.record(ev.TurnResumed(hold=True))
            end_turn(
                self.recorder, ev.TurnEnded("Interrupted", "The plan was dropped, and no step has run.", forced=True)
            )
            await self.recorder.commit()

        self._held_turn()
        return await self._take_turn(drop, None)

    def save_skill(self, name: str | None) -> ev.Skill:
        """Keep the code that succeeded in the latest turn that had any."""
        for turn, recipe in reversed(list(recipes(self.state.turns))):
            actions = (action for _, by_item in recipe for actions in list(by_item.values())[:1] for action in actions)
            if code := "\n".join(action.text for action in actions if action.kind == "python"):
                return self.executor.library.save(turn.request, code, name)
        raise UsageError("No code has succeeded in this session yet, so there is nothing to save.")

    async def undo(self, overwrite: bool) -> Undone:
        if self._turn:
            raise UsageError("This session is in the middle of a turn. Stop it, or wait for it, before you undo.")
        async with self._one_turn:
            return await asyncio.to_thread(undo, self.folder, self.folders.workspace, overwrite=overwrite)

    def scrub(self, text: str) -> str:
        """A message as the transcript would hold it."""
        return self._writer.scrub(mask_urls(text))

    def stop(self) -> None:
        if self._turn and not self._turn.cancelling():
            self._turn.cancel()

    def unlock_if_idle(self) -> None:
        """Ahead of `close`, so that the session can be opened again at once."""
        if not self._turn:
            self._writer.close()

    async def close(self) -> None:
        if turn := self._turn:
            self.stop()
            await asyncio.wait([turn])
        await self.executor.close()
        Backups(self.folder).prune()  # not in a thread, since none can start once Python is exiting
        self._writer.close()
        if self._is_new and not self.state.turns:
            shutil.rmtree(self.folder, ignore_errors=True)

    async def _keep(self, message: str) -> Result:
        if self._turn:
            raise UsageError("This session is in the middle of a turn. Wait for its answer, and keep that.")
        async with self._one_turn:
            shown = await asyncio.to_thread(keep, self.scrub(message), self.state, self.folders.workspace)
        return Result(self.folder.name, "Completed", shown)

    def _held_turn(self) -> Turn:
        if not (self.state.turns and self.state.turn.is_held):
            raise UsageError("No plan is held. Ask with plan_only first.")
        return self.state.turn

    async def catalogue(self, report: Callable[[ev.Progress], None]) -> Catalogue:
        listing = await listing_of(self.executor.folders)
        return await with_databases(
            await catalogue_of(listing, report), self.executor.workers.values(), listing, report
        )

    def _show(self, event: ev.Event | ev.Signal) -> None:
        log(self.state, event)
        if self._warms_up and isinstance(event, ev.Planned) and not self.state.turn.must_hold_plan:
            self.executor.prepare(node.send_to for node in event.plan)
        if self._trace:
            self._trace(event)
        if observer := self._observer if self._turn else self.observer_between_turns:
            observer(event)

    async def _take_turn(self, work: Callable[[], Coroutine[Any, Any, None]], observer: Observer | None) -> Result:
        if self._turn and not self._turn.cancelling():
            raise UsageError("This session is in the middle of a turn. Wait for it, or use a session for each request.")
        async with self._one_turn:  # a turn that was stopped may still be cleaning up
            self._observer = observer
            return await self._result_of(work)

    async def _result_of(self, work: Callable[[], Coroutine[Any, Any, None]]) -> Result:
        state, ending = self.state, None
        before = state.turns[-1] if state.turns and state.turn.ending else None
        self._turn = turn = asyncio.create_task(work())
        try:
            await asyncio.wait([turn])
        except asyncio.CancelledError:
            self.stop()
            await asyncio.wait([turn])
            raise
        finally:
            self._turn = None
            self.turns.inbox.close()
        try:
            turn.result()
        except asyncio.CancelledError:
            ending = ev.TurnEnded("Interrupted", "Stopped before the turn began.")
        except StorageError as error:
            ending = ev.TurnEnded("TaskFailure", str(error))
        if ending and (not state.turns or state.turn is before):
            return Result(self.folder.name, ending.stop, ending.message)
        result = result_of(state.turn, self.folder.name, self.folders.files, state.turn.ending or ending)
        return self.turns.wanted.given_to(result)
