"""A model that says what a test tells it to."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from orchestrator.core.events import Usage
from orchestrator.errors import ModelError
from orchestrator.models.base import Reply, Report, Request, size_of
from orchestrator.models.spec import ModelSpec
from orchestrator.text import estimate_tokens, one_line

Messages = list[dict[str, str]]
Said = str | Mapping[str, Any]


class ScriptedModel:
    """Stands in for every model of a team, and gives `replies` in order.

    A reply is text, a mapping (sent as JSON), or a function from the request's messages to either. `requests` keeps
    the messages of each call. A call for which no reply is left fails the turn.
    """

    def __init__(self, replies: Iterable[Said | Callable[[Messages], Said]]) -> None:
        self.requests: list[Messages] = []
        self._replies = deque(replies)

    def _answer(self, messages: Messages) -> str:
        self.requests.append(messages)
        if not self._replies:
            raise ModelError(
                f"The script has no reply for call {len(self.requests)}: {one_line(messages[-1]['content'], 200)}"
            )
        reply = self._replies.popleft()
        said = reply(messages) if callable(reply) else reply
        return said if isinstance(said, str) else json.dumps(dict(said))


@dataclass(slots=True)
class ScriptedClient:
    """A script in the place of one model."""

    script: ScriptedModel | None
    spec: ModelSpec

    async def prepare(self, report: Report) -> None:
        pass

    async def window(self) -> None:
        pass

    async def complete(self, request: Request, stream: Callable[[str], None], report: Report) -> Reply:
        if self.script is None:
            raise ModelError("This session ran on a scripted model. Choose a real one with --model.")
        text = self.script._answer([{"role": sent.role, "content": sent.content} for sent in request.messages])
        return Reply(text, True, Usage(1, size_of(request.messages), 0, estimate_tokens(text)))

    async def close(self) -> None:
        pass
