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
from orchestrator.core.answer import cell_text
from orchestrator.core.cells import shown_rows
from orchestrator.core.events import Message, ResultTable
from orchestrator.core.offers import explanation, headline
from orchestrator.errors import TranscriptError, UsageError
from orchestrator.server.access import Access
from orchestrator.server.conversation import Conversation
from orchestrator.server.conversations import Conversations
from orchestrator.server.files import PICTURES
from orchestrator.server.histories import Histories
from orchestrator.server.responses import COMMENT, KEEP_ALIVE, body_as, error_body, event, event_stream, reply
from orchestrator.session.export.documents import as_prose
from orchestrator.session.keeping import is_keep
from orchestrator.session.messages import check_message
from orchestrator.session.picking import is_pick
from orchestrator.text import counted

MODEL = "orchestrator"
_ROWS_IN_REPLY = 50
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
        check_message(said[-1].content)
        conversation, turn, number = await self._start(instructions, said)
        head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": body.model or MODEL}

        async def finish() -> tuple[str, dict[str, Any]]:
            result = turn.result()
            address = (self._access.public_url or str(request.base_url)).rstrip("/")
            content = "\n\n".join(self._content(result, number, address, was_picked=is_pick(said[-1].content)))
            history = [*said, Message("assistant", content)]
            await asyncio.to_thread(self._histories.remember, instructions, history, result.session, number)
            return content, {"usage": _usage(result), "orchestrator": result.to_dict()}

        def chunk(delta: dict[str, str], reason: str | None = None, **more: Any) -> str:
            choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
            return event({**head, "object": "chat.completion.chunk", "choices": choices, **more})

        async def stream() -> AsyncIterator[str]:
            """A model's text may yet be cut off or sent back, so only the final answer is streamed."""
            try:
                with _stopped_if_abandoned(conversation, turn):
                    yield chunk({"role": "assistant", "content": ""})
                    while not (await asyncio.wait([turn], timeout=KEEP_ALIVE))[0]:
                        yield COMMENT
                content, more = await finish()
            except OrchestratorError as error:
                yield event(error_body(400, str(error)))
                return
            yield chunk({"content": content})
            yield chunk({}, "stop", orchestrator=more["orchestrator"])
            if isinstance(body.stream_options, dict) and body.stream_options.get("include_usage"):
                yield chunk({}, choices=[], usage=more["usage"])
            yield "data: [DONE]\n\n"

        if body.stream:
            return event_stream(stream())
        with _stopped_if_abandoned(conversation, turn):
            while not (await asyncio.wait([turn], timeout=1))[0]:
                if await request.is_disconnected():
                    return Response(status_code=499)
        content, more = await finish()
        choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
        return reply({**head, "object": "chat.completion", "choices": [choice], **more})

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
        yield result.message
        shown = [[*map(list, part.table.rows[:5])] for part in result.parts if part.table and part.text]
        for table in result.tables:
            described = _described(table, result)
            if table["rows"][:5] not in shown and not _is_stated(described, result.message):
                yield _as_markdown(described)
        if result.check == "disputed":
            yield f"**Disputed.** {as_prose(' '.join(result.warnings))}"
        elif result.warnings and was_picked:
            yield as_prose(" ".join(result.warnings))
        if result.readings:
            yield _as_list(result)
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


def _as_list(result: Result) -> str:
    lines = ["Other readings. Reply `/pick N` to take one.", ""]
    for number, reading in enumerate(result.readings, 1):
        text = " ".join([f"{headline(result, reading)}.", explanation(reading), *reading.warnings])
        lines.append(f"{number}. {as_prose(text)}")
    return "\n".join(lines)


def _described(table: dict[str, Any], result: Result) -> ResultTable:
    """With its labels, if it is one that the answer shows."""
    plain = ResultTable(tuple(table["columns"]), tuple(map(tuple, table["rows"])), table["total_rows"])
    for part in result.parts:
        if part.table and (part.table.columns, part.table.rows[:5]) == (plain.columns, plain.rows[:5]):
            return part.table
    return plain


def _is_stated(table: ResultTable, message: str) -> bool:
    message += message.replace(",", "")
    for row, texts in zip(table.rows, shown_rows(table, len(table.rows)), strict=True):
        for cell, text in zip(row, texts, strict=True):
            if not any(spelling in message for spelling in (text, cell_text(cell), str(cell))):
                return False
    return True


def _as_markdown(table: ResultTable) -> str:
    rows = [table.headings, *shown_rows(table, _ROWS_IN_REPLY, cell_text(None))]
    lines = [f"| {' | '.join(_cell(cell) for cell in row)} |" for row in rows]
    lines.insert(1, "|" + "---|" * len(table.columns))
    left_out = table.total_rows - len(rows) + 1
    return "\n".join(lines) + (f"\n\n... and {counted(left_out, 'more row')}." if left_out else "")


def _cell(text: str) -> str:
    return as_prose(text).replace("|", "\\|")


def _usage(result: Result) -> dict[str, Any]:
    usage = result.usage
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }
