"""The Python API."""

import asyncio
import atexit
import csv
import functools
import io
import os
import shutil
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Self

from orchestrator import background
from orchestrator.core.events import Usage
from orchestrator.core.result import Result
from orchestrator.engine.approval import Answer, Approval, Approver, approve_all
from orchestrator.errors import UsageError
from orchestrator.models.pool import Pool
from orchestrator.models.scripted import ScriptedModel
from orchestrator.models.spec import SCRIPTED
from orchestrator.session.fork import copy_turns
from orchestrator.session.inspector import Inspector
from orchestrator.session.live import LiveSession, Services
from orchestrator.session.messages import LONGEST_MESSAGE
from orchestrator.session.plans import Edit, GivenPlan, Params, as_yaml
from orchestrator.session.setup import describe
from orchestrator.session.stream import Deliver, Item, TakeTurn, Watcher, iterate, iterate_async
from orchestrator.session.undo import Undone
from orchestrator.session.wanted import Output
from orchestrator.team.loading import TeamSource
from orchestrator.team.overrides import Overrides
from orchestrator.text import clip
from orchestrator.transcript.file import FILE_NAME
from orchestrator.transcript.load import find, load

PathLike = str | os.PathLike[str]
Approve = bool | Callable[[Approval], Answer | Awaitable[Answer]]


class Session:
    """A conversation with a team about the files in `workspace`, recorded in a new folder under `sessions`.

    `team` is a file, the name of a shipped team, or a mapping with a file's keys. A mapping's paths start at the
    current folder, and it must be passed again to `open`.

    `approve` answers the workers that ask first: True approves everything, and a function is given each Approval and
    returns True, False, "always" or a correction.
    """

    def __init__(
        self,
        team: TeamSource | None = None,
        *,
        model: str | ScriptedModel | None = None,
        base_url: str | None = None,
        workspace: PathLike = ".",
        sessions: PathLike = "sessions",
        approve: Approve = False,
    ) -> None:
        overrides = _overrides(team, model, base_url, workspace)
        self._attach(lambda services: LiveSession.start(absolute(sessions), overrides, services), model, approve)

    @classmethod
    def open(
        cls,
        id: PathLike,
        team: TeamSource | None = None,
        *,
        model: str | ScriptedModel | None = None,
        base_url: str | None = None,
        workspace: PathLike | None = None,
        sessions: PathLike = "sessions",
        approve: Approve = False,
    ) -> Self:
        """Go on with a recorded session. What is left as None stays as the session has it."""
        path, overrides = find(id, absolute(sessions)), _overrides(team, model, base_url, workspace)
        return cls._of(lambda services: LiveSession.reopen(path, overrides, services), model, approve)

    @classmethod
    def rerun(
        cls,
        id: PathLike,
        team: TeamSource | None = None,
        *,
        workspace: PathLike | None = None,
        sessions: PathLike = "sessions",
        approve: Approve = False,
    ) -> Self:
        """A new session in which each `resume` does a recorded session's next turn again, with no model."""
        folder, overrides = absolute(sessions), _overrides(team, None, None, workspace)
        recording = load(find(id, folder))
        return cls._of(lambda services: LiveSession.start_rerun(recording, folder, overrides, services), None, approve)

    def new(self) -> Self:
        """Another session with the same team, model and workspace, which carries nothing else over."""
        sessions, overrides = self._live.folders.sessions, Overrides(self._live.team, workspace=self.workspace)
        return self._of(lambda services: LiveSession.start(sessions, overrides, services), self._script, self._approve)

    @classmethod
    def _of(cls, make: Callable[[Services], LiveSession], model: str | ScriptedModel | None, approve: Approve) -> Self:
        session = cls.__new__(cls)
        session._attach(make, model, approve)
        return session

    def _attach(
        self, make: Callable[[Services], LiveSession], model: str | ScriptedModel | None, approve: Approve
    ) -> None:
        self._script, self._approve = model if isinstance(model, ScriptedModel) else None, approve
        self._pool = Pool(self._script)
        self._closing: Future[None] | None = None
        self._live = make(Services(self._pool.get, _approver_for(approve)))
        self.inspector = Inspector(self._live)  # for the web page
        atexit.register(self.close)

    @property
    def id(self) -> str:
        return self._live.folder.name

    @property
    def folder(self) -> Path:
        """Holds the transcript, and under `files` what the session wrote."""
        return self._live.folder

    @property
    def workspace(self) -> Path:
        return self._live.folders.workspace

    @property
    def workers(self) -> dict[str, str]:
        """Descriptions by name."""
        return {card.name: card.description for card in self._live.state.rules.cards}

    @property
    def skills_folder(self) -> Path:
        return self._live.executor.library.folder

    @property
    def turns_to_rerun(self) -> int:
        return len(self._live.turns.to_rerun)

    @property
    def messages(self) -> list[str]:
        """What the user said in each turn, with anything that they added while it ran."""
        return ["\n".join([turn.opening.message, *turn.steers]) for turn in self._live.state.turns]

    @property
    def held_plan(self) -> str:
        """As YAML, to be edited and given to `resume`. Empty if no plan is held."""
        turn = next(reversed(self._live.state.turns), None)
        return as_yaml(turn.init_plan, turn.request) if turn and turn.is_held else ""

    @property
    def usage(self) -> Usage:
        """Of all its turns."""
        return sum((turn.spending.usage for turn in self._live.state.turns), Usage())

    def describe(self) -> list[tuple[str, str]]:
        """Labelled lines that name the models, the sandbox and its grants, the workspace and the session."""
        live = self._live
        rows = describe(live.team, live.roles, live.executor.workers.values(), self._approve is True)
        return [*rows, ("Workspace", str(self.workspace)), ("Session", self.id)]

    def ask(
        self,
        message: str = "",
        *,
        plan: GivenPlan | None = None,
        params: Params | None = None,
        plan_only: bool = False,
        output: Output | None = None,
    ) -> Result:
        """Take one turn. A turn that fails is a Result too; only misuse raises.

        `plan` is its first plan: steps, a plan file's mapping, a Result, or a file that holds any of those.
        `params` gives that plan's parameters their values. With a plan, the message may be left out.
        `output` is a JSON Schema or a pydantic class, which shapes the Result's `data`.
        With `plan_only` no step runs: the plan is held until `resume`.
        """
        return background.run(self._open().ask(message, plan=plan, params=params, plan_only=plan_only, output=output))

    async def ask_async(
        self,
        message: str = "",
        *,
        plan: GivenPlan | None = None,
        params: Params | None = None,
        plan_only: bool = False,
        output: Output | None = None,
    ) -> Result:
        """`ask`, for any event loop. Cancelling it stops the turn."""
        return await asyncio.wrap_future(
            background.submit(self._open().ask(message, plan=plan, params=params, plan_only=plan_only, output=output))
        )

    def pick(self, n: int) -> Result:
        """Make the last answer's reading `n`, counted from 1, the answer. It is a turn with no model call."""
        return self.ask(f"/pick {n}")

    def keep(self, question: str = "") -> Result:
        """Add the last answer's question, or `question`, and its query to ORCHESTRATOR.yaml. It takes no turn.

        The Result's message shows what was kept.
        """
        return self.ask(f"/keep {question}")

    def resume(
        self, *, plan: GivenPlan | None = None, params: Params | None = None, change: str = "", plan_only: bool = False
    ) -> Result:
        """Finish an interrupted turn, or run a held plan. After any other ending, return its result again.

        `plan` replaces the held plan, and `change` has the Planner revise it. With `plan_only` the new one is held.
        """
        return background.run(self._open().resume(plan=plan, params=params, change=change, plan_only=plan_only))

    def stream(
        self,
        message: str | None = None,
        *,
        plan: GivenPlan | None = None,
        params: Params | None = None,
        change: str = "",
        plan_only: bool = False,
        transient: bool = False,
        output: Output | None = None,
    ) -> Generator[Item | Result, None, None]:
        """`ask`, or with no message `resume`, as the turn's events and then its Result. Leaving early stops the turn.

        `transient` adds what is only for display, and is not in the transcript.
        """
        return iterate(self._watched(message, plan, params, change, plan_only, transient, output))

    def stream_async(
        self,
        message: str | None = None,
        *,
        plan: GivenPlan | None = None,
        params: Params | None = None,
        change: str = "",
        plan_only: bool = False,
        transient: bool = False,
        output: Output | None = None,
    ) -> AsyncGenerator[Item | Result, None]:
        """`stream`, for any event loop."""
        return iterate_async(self._watched(message, plan, params, change, plan_only, transient, output))

    def steer(self, message: str) -> bool:
        """Add to the running turn's request, from any thread. False if there is no Planner at work to take it."""
        return self._open().steer(message)

    def add_context(self, text: str) -> None:
        """Show the models `text` with the next message, as what was said elsewhere. Nothing in it is run."""
        self._open().turns.context = clip(text, LONGEST_MESSAGE)

    def catalogue(self) -> dict[str, Any]:
        """What `orchestrator data --json` prints, and with each table its `first_rows`."""
        found = background.run(self._open().catalogue(lambda _: None))
        described = found.to_dict()
        for entry, table in zip(described["tables"], found.tables, strict=True):
            entry["first_rows"] = list(csv.reader(io.StringIO(table.first_rows)))[1:]
        return described

    def drop_plan(self) -> Result:
        """End a turn whose plan is held as Interrupted."""
        return background.run(self._open().drop_plan())

    def back(self, *, model: str | None = None) -> Self:
        """A copy of this session from before its last turn, with the files and variables that it had then."""
        live = self._open()
        if not live.state.turns:
            raise UsageError("This session has had no turn, so there is nothing to go back from.")
        path = copy_turns(load(live.folder / FILE_NAME), len(live.state.turns) - 1, live.folders.sessions)
        overrides, script = Overrides(live.team, model), None if model else self._script
        try:
            return self._of(lambda services: LiveSession.reopen(path, overrides, services), script, self._approve)
        except BaseException:
            shutil.rmtree(path.parent)
            raise

    def prepare(self, report: Callable[[Item], None] | None = None) -> None:
        """Start the model and the kernel in the background. `report` gets notices and progress between turns."""

        def warm_up() -> None:
            if not self._closing:
                self._live.observer_between_turns = report
                self._live.executor.warm_up(is_idle=True)

        background.loop().call_soon_threadsafe(warm_up)

    def stop(self) -> None:
        """End the running turn as Interrupted. Safe from any thread."""
        background.loop().call_soon_threadsafe(self._live.stop)

    def undo(self, *, overwrite: bool = False) -> Undone:
        """Restore the files that the last changing turn changed. Raises EditedSince if that would lose later edits."""
        return background.run(self._open().undo(overwrite))

    def save_skill(self, name: str | None = None) -> str:
        """Keep the latest code that worked as a skill, and return the skill's name."""
        return self._live.save_skill(name).name

    def redact(self, text: str) -> str:
        """`text` without the secrets that the transcript leaves out."""
        return self._live.scrub(text)

    def close(self) -> None:
        """Stop the kernel, and any local model that no other session uses. The transcript stays.

        A worker's `run` must not block, so there it returns at once, and the kernel stops a moment later.
        """
        closing = self._start_closing()
        if background.is_on_loop():
            self._live.unlock_if_idle()
        else:
            closing.result()

    async def aclose(self) -> None:
        """`close`, for any event loop."""
        await asyncio.shield(asyncio.wrap_future(self._start_closing()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _start_closing(self) -> Future[None]:
        if self._closing is None:
            self._closing = background.submit(self._close())
        return self._closing

    async def _close(self) -> None:
        try:
            await self.inspector.close()
            await self._live.close()
            await self._pool.close()
        finally:
            atexit.unregister(self.close)  # only now, so that an exit waits for the end of this

    def _open(self) -> LiveSession:
        if self._closing:
            raise UsageError(f"Session {self.id} is closed. Open it again, or start a new one.")
        return self._live

    def _watched(
        self,
        message: str | None,
        plan: GivenPlan | None,
        params: Params | None,
        change: str,
        plan_only: bool,
        transient: bool,
        output: Output | None,
    ) -> TakeTurn:
        live = self._open()
        if message is not None and change:
            raise UsageError("`change` is for a held plan, so give it with no message.")
        if message is None and not (plan is None or isinstance(plan, Edit) or change or self.held_plan):
            message = ""  # there is no plan to replace, so this one starts a turn
        if message is None and output is not None:
            raise UsageError("`output` belongs to a request. A resumed turn keeps the one that it was asked with.")

        async def take_turn(deliver: Deliver) -> Result:
            watcher = Watcher(live.state, deliver, transient)
            if message is None:
                return await live.resume(watcher, plan=plan, params=params, change=change, plan_only=plan_only)
            return await live.ask(message, watcher, plan=plan, params=params, plan_only=plan_only, output=output)

        return take_turn


def absolute(path: PathLike) -> Path:
    return Path(os.path.expanduser(path)).resolve()


def _overrides(
    team: TeamSource | None, model: str | ScriptedModel | None, base_url: str | None, workspace: PathLike | None
) -> Overrides:
    name = SCRIPTED if isinstance(model, ScriptedModel) else model
    return Overrides(team, name, base_url, None if workspace is None else absolute(workspace))


def _approver_for(approve: Approve) -> Approver | None:
    if callable(approve):
        return functools.partial(background.call_off_loop, approve)
    return approve_all if approve else None
