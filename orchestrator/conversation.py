"""A live session: a transcript that is open for writing, and the crew that adds to it."""

import asyncio
import datetime
import platform
import secrets
import shutil
from collections.abc import Callable, Coroutine
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator import __version__, transcript
from orchestrator import events as ev
from orchestrator.approval import Approver
from orchestrator.crew import Crew
from orchestrator.errors import StorageError, UsageError
from orchestrator.journal import Journal
from orchestrator.logs import log
from orchestrator.models.base import Model
from orchestrator.models.spec import ModelSpec
from orchestrator.plan import PLANNER
from orchestrator.result import Result, result_of
from orchestrator.state import State
from orchestrator.team.team import Team
from orchestrator.templates import Templates
from orchestrator.worker import Setting
from orchestrator.workspace import scan

LONGEST_MESSAGE = 200_000  # characters
MOST_FILES_LISTED = 100


def new_folder(sessions: Path) -> Path:
    return sessions / f"{datetime.datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


class Conversation:
    def __init__(
        self, folder: Path, team: Team, workspace: Path, models: Callable[[ModelSpec], Model], approver: Approver | None
    ) -> None:
        if not workspace.is_dir():
            raise UsageError(f"The workspace {workspace} is not a folder. Name one with --workspace.")
        workers = team.make_workers()
        self.roles = [PLANNER, *(name for name, worker in workers.items() if worker.uses_model)]
        team.check_models(self.roles)
        self.folder, self.team, self.state = folder, team, State()
        self.setting = Setting(workspace, folder, folder.parent)
        key_names = (team.spec_of(role).api_key_env or "" for role in self.roles)
        self._writer = transcript.Writer(folder, transcript.secrets_in_environment(key_names))
        self.journal = Journal(self.state, self._writer)
        self.journal.observers.append(lambda event: log(self.state, event))
        self.scrub = self._writer.scrub
        self.crew = Crew(
            self.journal,
            self.setting,
            workers,
            lambda role: models(team.spec_of(role)),
            Templates(team.templates),
            approver,
        )
        self._turn: asyncio.Task[None] | None = None
        try:
            self.journal.record(ev.SessionStarted(ev.FORMAT, __version__))
            self.journal.record(team.configured((worker.card for worker in workers.values()), workspace))
        except BaseException:
            self._writer.close()
            raise

    async def ask(self, message: str) -> Result:
        if not message.strip():
            raise UsageError("The request is empty. Say what you want done.")
        if len(message) > LONGEST_MESSAGE:
            raise UsageError(
                f"The request has {len(message):,} characters, and the limit is {LONGEST_MESSAGE:,}. "
                "Put the long part in a file and name that."
            )
        return await self._take_turn(lambda: self._new_turn(message))

    def stop(self) -> None:
        if self._turn and not self._turn.cancelling():
            self._turn.cancel()

    async def close(self) -> None:
        if turn := self._turn:
            self.stop()
            await asyncio.wait([turn])
        await self.crew.close()
        self._writer.close()
        if not self.state.turns:
            shutil.rmtree(self.folder, ignore_errors=True)

    async def _take_turn(self, work: Callable[[], Coroutine[Any, Any, None]]) -> Result:
        if self._turn:
            raise UsageError("This session is in the middle of a turn. Wait for it, or use a session for each request.")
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
        try:
            turn.result()
        except asyncio.CancelledError:
            ending = ev.TurnEnded("Interrupted", "Stopped before the turn began.")
        except StorageError as error:
            ending = ev.TurnEnded("TaskFailure", str(error))
        if ending and (not state.turns or state.turn is before):
            return Result(self.folder.name, ending.stop, ending.message)
        return result_of(state.turn, self.folder.name, self.setting.files, state.turn.ending or ending)

    async def _new_turn(self, message: str) -> None:
        engine, state = self.crew.engine(), self.state
        if state.turns and not state.turn.ending:
            engine.close_orphans()
            engine.end(ev.TurnEnded("Interrupted", "This turn did not finish."))
        self.crew.warm_up(model=False)
        files = (await asyncio.to_thread(scan, self.setting.workspace, self.setting.sessions)).files()
        opening = ev.TurnStarted(
            message=message,
            date=f"{datetime.date.today():%A %Y-%m-%d}",
            system=platform.system(),
            files=tuple(files[:MOST_FILES_LISTED]),
            more_files=max(0, len(files) - MOST_FILES_LISTED),
        )
        if state.turns and (state.turn.files, state.turn.opening.more_files) == (opening.files, opening.more_files):
            opening = replace(opening, files=None)
        self.journal.record(opening)
        await engine.run_turn()
