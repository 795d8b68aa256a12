"""The team as an OpenAI-compatible model."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from orchestrator import OrchestratorError, Result, Transcript
from orchestrator.core.events import Message, Usage
from orchestrator.errors import TranscriptError, UsageError
from orchestrator.server.access import Access
from orchestrator.server.chores import answer_to_chore
from orchestrator.server.conversation import Conversation
from orchestrator.server.conversations import Conversations
from orchestrator.server.files import PICTURES
from orchestrator.server.histories import Histories
from orchestrator.server.markdown import paragraphs_of
from orchestrator.server.responses import COMMENT, KEEP_ALIVE, body_as, error_body, event, event_stream, reply
from orchestrator.session.export.documents import as_prose
from orchestrator.session.keeping import is_keep
from orchestrator.session.messages import check_message
from orchestrator.session.picking import is_pick

MODEL = "orchestrator"
MOST_MESSAGES = 2000
_SPEAKERS = ("user", "assistant")


class _Message(BaseModel):
    role: str
    content: str | list[dict[str, Any]] | None = None

    @property
    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        if others := [part for part in self.content if not isinstance(part.get("text"), str)]:
            kind = str(others[0].get("type"))[:40]
            raise UsageError(f"Only text is understood, and not a part of the type {kind}. Put files in the workspace.")
        return "\n".join(part["text"] for part in self.content)


class _Body(BaseModel):
    """Other fields are ignored."""

    messages: list[_Message] = Field(min_length=1, max_length=MOST_MESSAGES)
    model: str | None = None
    stream: bool | None = None
    stream_options: Any = None


class _Completion:
    """The reply to one request, whole or in chunks."""

    def __init__(self, body: _Body) -> None:
        self._body = body
        id = f"chatcmpl-{secrets.token_hex(12)}"
        self._head = {"id": id, "created": int(time.time()), "model": body.model or MODEL}

    def whole(self, content: str, **more: Any) -> Response:
        choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
        return reply({**self._head, "object": "chat.completion", "choices": [choice], **more})

    def opening(self) -> str:
        return self._chunk({"role": "assistant", "content": ""})

    def ending(self, content: str, usage: dict[str, Any], **more: Any) -> str:
        chunks = self._chunk({"content": content}) + self._chunk({}, "stop", **more)
        options = self._body.stream_options
        if isinstance(options, dict) and options.get("include_usage"):
            chunks += self._chunk({}, choices=[], usage=usage)
        return chunks + "data: [DONE]\n\n"

    def at_once(self, content: str) -> Response:
        """For a reply that took no model."""
        usage = _usage(Usage())
        if self._body.stream:
            return Response(self.opening() + self.ending(content, usage), media_type="text/event-stream")
        return self.whole(content, usage=usage)

    def _chunk(self, delta: dict[str, str], reason: str | None = None, **more: Any) -> str:
        choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
        return event({**self._head, "object": "chat.completion.chunk", "choices": choices, **more})


class Completions:
    def __init__(self, conversations: Conversations, access: Access) -> None:
        self._conversations, self._access = conversations, access
        self._histories = Histories(conversations.sessions)
        self._described = {"id": MODEL, "object": "model", "created": int(time.time()), "owned_by": MODEL}

    def routes(self) -> list[Route]:
        return [
            Route("/v1/models", lambda _: reply({"object": "list", "data": [self._described]})),
            Route(f"/v1/models/{MODEL}", lambda _: reply(self._described)),
            Route("/v1/chat/completions", self._complete, methods=["POST"]),
        ]

    async def _complete(self, request: Request) -> Response:
        body = await body_as(_Body, request)
        said = [
            Message("user" if m.role == "user" else "assistant", m.text) for m in body.messages if m.role in _SPEAKERS
        ]
        instructions = [Message("system", m.text) for m in body.messages if m.role in ("system", "developer")]
        if not said or said[-1].role != "user":
            raise UsageError("The last message must be the user's.")
        completion = _Completion(body)
        chore = answer_to_chore(said[-1].content)
        if chore is not None:
            return completion.at_once(chore)
        check_message(said[-1].content)
        conversation, turn, number = await self._start(instructions, said)

        async def finish() -> tuple[str, dict[str, Any]]:
            result = turn.result()
            address = (self._access.public_url or str(request.base_url)).rstrip("/")
            content = "\n\n".join(self._content(result, number, address, was_picked=is_pick(said[-1].content)))
            history = [*said, Message("assistant", content)]
            await asyncio.to_thread(self._histories.remember, instructions, history, result.session, number)
            return content, {"usage": _usage(result.usage), "orchestrator": result.to_dict()}

        async def stream() -> AsyncIterator[str]:
            """A model's text may yet be cut off or sent back, so only the final answer is streamed."""
            try:
                with _stopped_if_abandoned(conversation, turn):
                    yield completion.opening()
                    while not (await asyncio.wait([turn], timeout=KEEP_ALIVE))[0]:
                        yield COMMENT
                content, more = await finish()
            except OrchestratorError as error:
                yield event(error_body(400, str(error)))
                return
            yield completion.ending(content, **more)

        if body.stream:
            return event_stream(stream())
        with _stopped_if_abandoned(conversation, turn):
            while not (await asyncio.wait([turn], timeout=1))[0]:
                if await request.is_disconnected():
                    return Response(status_code=499)
        content, more = await finish()
        return completion.whole(content, **more)

    async def _start(
        self, instructions: Sequence[Message], said: Sequence[Message]
    ) -> tuple[Conversation, asyncio.Task[Result], int]:
        """In the session that the history came from, or in a fork if that has moved on, or else in a new one."""
        conversations, known = (
            self._conversations,
            await asyncio.to_thread(self._histories.longest_known, instructions, said[:-1]),
        )
        unknown = [
            *(() if known and known.has_instructions else instructions),
            *said[known.length if known else 0 : -1],
        ]

        async def start_in(conversation: Conversation, turns: int) -> tuple[Conversation, asyncio.Task[Result], int]:
            async with conversation.opened(is_attended=False) as session:
                if len(session.messages) != turns:
                    raise UsageError("The session has moved on.")
                session.add_context("\n".join(f"{each.role.title()}: {each.content}" for each in unknown))
                number = turns if is_keep(said[-1].content) else turns + 1  # /keep takes no turn
                return conversation, conversation.start(session, said[-1].content), number

        if known is None:
            return await start_in(await conversations.new(is_attended=False), 0)
        with contextlib.suppress(UsageError, TranscriptError):
            return await start_in(conversations.get(known.session), known.turns)
        folder = conversations.folder_of(known.session)
        copy = await asyncio.to_thread(lambda: Transcript(folder, sessions=conversations.sessions).fork(known.turns))
        return await start_in(conversations.get(copy.id), known.turns)

    def _content(self, result: Result, turn: int, address: str, *, was_picked: bool) -> Iterator[str]:
        yield from paragraphs_of(result, was_picked=was_picked)
        files = self._conversations.sessions / result.session / "files"
        for name in (path.relative_to(files).as_posix() for path in result.artifacts):
            mark = "!" if Path(name).suffix.lower() in PICTURES else ""
            label = as_prose(name).replace("]", "\\]")
            yield f"{mark}[{label}]({address}{self._access.link(result.session, turn, 'artifact', name)})"


@contextlib.contextmanager
def _stopped_if_abandoned(conversation: Conversation, turn: asyncio.Task[Result]) -> Iterator[None]:
    try:
        yield
    finally:
        if not turn.done():
            conversation.stop()


def _usage(usage: Usage) -> dict[str, Any]:
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }
