"""A Session wired to the terminal: what `run`, `chat` and their like have in common."""

import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from orchestrator import Result, Session
from orchestrator.cli.logs import start_logging
from orchestrator.cli.review import review
from orchestrator.cli.ui import drawing
from orchestrator.cli.ui.screen import Screen, reserve_output
from orchestrator.cli.ui.turn_input import TurnInput
from orchestrator.cli.ui.view import TurnView
from orchestrator.session.api import absolute
from orchestrator.session.plans import Params

EXIT_CODES = {
    "Completed": 0,
    "TaskFailure": 1,
    "Clarification": 3,
    "AdditionalInformation": 3,
    "SecurityRisks": 4,
    "Interrupted": 130,
}


class Terminal:
    session: Session

    def __init__(self, arguments: Namespace) -> None:
        reserve_output()
        start_logging(arguments)
        self.sessions = absolute(arguments.sessions)
        self.screen = Screen(as_json=arguments.json)
        self.view = TurnView(self.screen)
        self.input = TurnInput(self.screen)
        approve = arguments.yes or (self.input.has_terminal and self.input.approve)
        self._shared: dict[str, Any] = {"sessions": self.sessions, "approve": approve}
        self._is_open = False
        self._seconds = 0.0  # of the turn, without the time spent over its plan
        self.confirms = bool(arguments.confirm)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self, id: str | Path | None, **overrides: Any) -> None:
        """The recorded session `id`, or with None a new one."""
        if id is None:
            self.switch_to(Session(**self._shared, **overrides))
        else:
            self.switch_to(Session.open(id, **self._shared, **overrides))

    def rerun(self, id: str | Path, **overrides: Any) -> Iterator[Result]:
        self.switch_to(Session.rerun(id, **self._shared, **overrides))
        while self.session.turns_to_rerun:
            yield (result := self.take_turn(None))
            if result.stop == "Interrupted":
                return

    def switch_to(self, session: Session) -> None:
        self.close()
        self.session, self._is_open = session, True
        self.screen.banner(session.describe())

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self.session.close()

    def take_turn(
        self, message: str | None, *, plan: str | None = None, params: Params | None = None, plan_only: bool = False
    ) -> Result:
        """With no message, resume."""
        self._seconds = 0
        holds = plan_only or (self.confirms and message is not None)
        result = self._follow(message, plan=plan, params=params, plan_only=holds)
        if self.confirms and self.input.has_terminal and not plan_only:
            result = review(self.screen, self.session, result, self._follow)
        if self.screen.is_live and result.plan:
            self.screen.show(drawing.plan_tree(result.plan))
        self.screen.result(result, self._seconds, self.session.usage)
        return result

    def _follow(self, message: str | None = None, **options: Any) -> Result:
        started = time.monotonic()
        events = self.session.stream(message, transient=True, **options)
        result = self.input.follow(lambda: self.view.watch(events), self.view, self.session)
        self._seconds += time.monotonic() - started
        return result


def overrides_in(arguments: Namespace) -> dict[str, Any]:
    """The flags that were given, as arguments for a Session."""
    return {name: value for name in ("team", "model", "base_url", "workspace") if (value := getattr(arguments, name))}
