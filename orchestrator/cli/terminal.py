"""A conversation wired to the terminal: what `run`, `chat` and their like have in common."""

import logging
import sys
import time
from argparse import Namespace
from collections.abc import Coroutine, Iterator
from typing import Any, Self

from orchestrator import background
from orchestrator.cli.ui.drawing import team_rows
from orchestrator.cli.ui.screen import Screen, reserve_output
from orchestrator.cli.ui.turn_input import TurnInput
from orchestrator.cli.ui.view import TurnView
from orchestrator.core.result import Result
from orchestrator.engine.approval import approve_all
from orchestrator.errors import UsageError, did_you_mean
from orchestrator.models.pool import Pool
from orchestrator.session.api import absolute
from orchestrator.session.live import LiveSession, Overrides, Services
from orchestrator.session.recipe import recipes
from orchestrator.text import harmless, one_line
from orchestrator.transcript import logs
from orchestrator.transcript.load import Recording, find

EXIT_CODES = {
    "Completed": 0,
    "TaskFailure": 1,
    "Clarification": 3,
    "AdditionalInformation": 3,
    "SecurityRisks": 4,
    "Interrupted": 130,
}


class Terminal:
    conversation: LiveSession
    view: TurnView

    def __init__(self, arguments: Namespace) -> None:
        reserve_output()
        start_logging(arguments)
        self.arguments = arguments
        self.sessions = absolute(arguments.sessions)
        self.screen = Screen(as_json=arguments.json)
        self.input = TurnInput(self.screen)
        self._pool = Pool()
        self._is_open = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        background.submit(self._pool.close()).result()

    def start(self, overrides: Overrides | None = None) -> None:
        self._switch_to(LiveSession.start(self.sessions, overrides or overrides_in(self.arguments), self._services()))

    def reopen(self, id: str, overrides: Overrides | None = None) -> None:
        path = find(id, self.sessions)
        if not (self._is_open and path.parent == self.conversation.folder):
            self._switch_to(LiveSession.reopen(path, overrides or overrides_in(self.arguments), self._services()))

    def rerun(self, recording: Recording, overrides: Overrides) -> Iterator[Result]:
        self._switch_to(LiveSession.start_rerun(recording, self.sessions, overrides, self._services()))
        for turn, recipe in recipes(recording.state.turns):
            self.screen.note(f"\n> {one_line(turn.opening.message, 200)}", "bold")
            result = self.take_turn(self.conversation.rerun(turn, recipe))
            yield result
            if result.stop == "Interrupted":
                return

    def _switch_to(self, conversation: LiveSession) -> None:
        self.close()
        self.conversation, self._is_open = conversation, True
        self.view = TurnView(self.screen, conversation.state)
        conversation.recorder.observers.append(self.view.observe)
        self.screen.banner(self._banner())

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            background.submit(self.conversation.close()).result()

    def warm_up(self) -> None:
        """Call on the engine's loop."""
        if self._is_open:
            self.conversation.executor.warm_up()

    def take_turn(self, work: Coroutine[Any, Any, Result]) -> Result:
        started = time.monotonic()
        result = self.input.follow(background.submit(work), self.view, self._stop)
        self.screen.result(result, time.monotonic() - started)
        return result

    def _stop(self) -> None:
        background.loop().call_soon_threadsafe(self.conversation.stop)

    def _services(self) -> Services:
        ask = self.input.approve if self.input.has_terminal else None
        return Services(self._pool.get, approve_all if self.arguments.yes else ask)

    def _banner(self) -> Iterator[tuple[str, str]]:
        conversation = self.conversation
        workers = conversation.executor.workers.values()
        yield from team_rows(conversation.team.spec_of, conversation.roles, workers, approve_all=self.arguments.yes)
        yield "Workspace", str(conversation.folders.workspace)
        yield "Session", conversation.folder.name


def overrides_in(arguments: Namespace) -> Overrides:
    workspace = absolute(arguments.workspace) if arguments.workspace else None
    return Overrides(arguments.team, arguments.model, arguments.base_url, workspace)


def start_logging(arguments: Namespace) -> None:
    components = arguments.log.split(",") if arguments.log else logs.COMPONENTS
    for name in components:
        if name not in logs.COMPONENTS:
            known = ", ".join(logs.COMPONENTS)
            raise UsageError(f"--log knows no {name!r}.{did_you_mean(name, logs.COMPONENTS)} It takes: {known}.")
    if arguments.verbosity or arguments.log:
        level = (logging.INFO, logging.INFO, logging.DEBUG, logs.PROMPTS)[min(arguments.verbosity, 3)]
        logging.getLogger("orchestrator").addHandler(_ToStandardError())
        for name in components:
            logging.getLogger(f"orchestrator.{name}").setLevel(level)


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        moment = time.strftime("%H:%M:%S", time.localtime(record.created))
        # sys.stderr is looked up each time, because the live display replaces it.
        print(f"{moment} {record.name.partition('.')[2]}: {harmless(record.getMessage())}", file=sys.stderr)
