"""How each kind of turn is opened and run: a request, a pick, a consent, a rerun, or one that goes on."""

from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from orchestrator.core import events as ev
from orchestrator.core.addressing import split_tag
from orchestrator.core.lessons import answer_in
from orchestrator.core.plan import PLANNER, Plan, Schema
from orchestrator.core.state import Turn
from orchestrator.data.workspace import listing_of
from orchestrator.engine.executor import Executor
from orchestrator.engine.inbox import Inbox
from orchestrator.engine.loop import TurnLoop, close_orphans, end_turn
from orchestrator.engine.shaping import shaped
from orchestrator.errors import UsageError
from orchestrator.session.keeping import kept_query_for
from orchestrator.session.opening import opening_of
from orchestrator.session.picking import pick_in
from orchestrator.session.plans import needs_model
from orchestrator.session.recipe import Recipe
from orchestrator.session.rerun import Drift, Rerun
from orchestrator.session.teaching import answered, remembering
from orchestrator.session.wanted import Wanted


class Turns:
    """The session sees to it that only one runs at a time."""

    def __init__(self, executor: Executor, roles: list[str], warms_up: bool) -> None:
        self._executor, self._roles, self._warms_up = executor, roles, warms_up
        self._recorder, self._state, self._folders = executor.recorder, executor.state, executor.folders
        self.inbox = Inbox()
        self.context = ""  # for the next turn
        self.to_rerun: deque[tuple[Turn, Recipe]] = deque()
        self._drift = Drift()
        self._wanted = Wanted()  # by the latest request

    @property
    def wanted(self) -> Wanted:
        """The shape of the latest turn's answer, if that turn was asked for here."""
        return self._wanted if self._wanted.schema == self._state.turn.opening.output else Wanted()

    async def new(self, message: str, plan: Plan, plan_only: bool, wanted: Wanted) -> None:
        self._wanted = wanted
        kept = "" if plan.steps else kept_query_for(message, self._state, self._folders.workspace)
        if self._warms_up and not (plan.steps or plan_only or kept):
            self._warm_up(message)
        if plan.steps or (self._starts_at_planner(message) and not kept):
            self.inbox.open()
        await self._open(message, plan=plan, plan_only=plan_only, kept=kept, output=wanted.schema)
        await self._run(self._executor.perform)

    async def go_on(self, given: Plan, change: str, plan_only: bool) -> None:
        """With a turn that was interrupted, or whose plan is held."""
        turn = self._state.turn
        if turn.ending:
            self._recorder.record(ev.TurnResumed(given.steps, plan_only, given.show, given.params))
        if not turn.direct:
            self.inbox.open()
        if change:
            self.inbox.put(change)
        await self._run(self._executor.perform)

    def _warm_up(self, message: str) -> None:
        tag, _ = split_tag(message)
        if tag:
            self._executor.warm_up_for(tag)
        else:
            self._executor.warm_up(is_idle=False)

    async def pick(self, message: str) -> None:
        await self._open(message, pick=pick_in(message, self._state))
        await self._run(self._executor.perform)

    async def consent(self, message: str) -> None:
        """It starts as the turn before did, so that a yes can be given again after a fault in the folder."""
        lesson, before = self._state.lesson_on_offer, self._state.turn.opening
        if lesson is None:
            raise UsageError("Nothing is on offer to be saved.")
        ending = await answered(self._folders, lesson, agrees=bool(answer_in(message)))
        opening = ev.TurnStarted(message, before.date, before.system, None, before.more_files, notes=before.notes)
        self._recorder.record(replace(opening, is_consent=True))
        end_turn(self._recorder, ending)
        await self._recorder.commit()

    async def rerun(self) -> None:
        turn, recipe = self.to_rerun[0]
        files = (await listing_of(self._folders)).files()
        again = Rerun(self._executor, turn, recipe, self._drift, files)
        self.to_rerun.popleft()
        await self._open("\n".join([turn.opening.message, *turn.steers]), rerun=True, pick=turn.opening.pick)
        self._recorder.record(again.plan)
        await self._run(again.perform, again.conclude)

    async def _open(
        self,
        message: str,
        *,
        rerun: bool = False,
        plan: Plan | None = None,
        plan_only: bool = False,
        pick: ev.Pick | None = None,
        kept: str = "",
        output: Schema | None = None,
    ) -> None:
        state = self._state
        if state.turns and not state.turn.ending:
            close_orphans(self._recorder)
            end_turn(self._recorder, ev.TurnEnded("Interrupted", "This turn did not finish.", forced=True))
        plan = plan or Plan()
        is_written_out = bool(plan.show) and not needs_model(plan, self._executor.workers)
        uses_models = bool(self._roles) and pick is None and not kept and not is_written_out
        at_planner = uses_models and self._starts_at_planner(message)
        opening = await opening_of(self._executor, message, at_planner=at_planner, with_skills=uses_models)
        opening = replace(opening, rerun=rerun, plan_only=plan_only, context=self.context, pick=pick)
        opening = replace(opening, plan=plan.steps, show=plan.show, params=plan.params, output=output)
        self._recorder.record(replace(opening, kept=kept))
        self.context = ""

    def _starts_at_planner(self, message: str) -> bool:
        addressed = split_tag(message)[0] or self._state.rules.default_agent
        return bool(self._roles) and addressed.casefold() == PLANNER.casefold()

    async def _run(
        self,
        perform: Callable[[ev.Job], Awaitable[ev.Outcome]],
        conclude: Callable[[ev.TurnEnded], ev.TurnEnded] | None = None,
    ) -> None:
        conclude = conclude or self._with_pick_saved
        shape = partial(shaped, self._executor, self.wanted.built)
        await TurnLoop(
            self._recorder,
            self._executor.consult,
            perform,
            self.inbox,
            self._folders,
            shape,
            conclude,
            self._executor.seats,
        ).run_turn()

    def _with_pick_saved(self, ending: ev.TurnEnded) -> ev.TurnEnded:
        pick = self._state.turn.opening.pick
        if pick is None or pick.reading.file is None:
            return ending
        ending = remembering(self._folders.workspace, pick.reading.file, ending)
        if ending.saved:
            self._recorder.show(ev.Notice("This reading is remembered in ORCHESTRATOR.yaml."))
        return ending
