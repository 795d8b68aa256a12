"""The routes behind the web page. The server renders each region of it, and sends those that have changed."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from orchestrator.errors import UsageError
from orchestrator.server.access import Access
from orchestrator.server.conversation import Conversation
from orchestrator.server.conversations import Conversations
from orchestrator.server.rendering import Templates
from orchestrator.server.responses import COMMENT, KEEP_ALIVE, body_as, event, event_stream, reply
from orchestrator.server.views import Views
from orchestrator.session.keeping import is_keep
from orchestrator.session.messages import check_message
from orchestrator.session.picking import is_pick

_REDRAW = 0.1  # seconds between two updates, at least
_REMEMBERED = 1000  # keys of messages
_YEAR = 365 * 24 * 3600


class _Message(BaseModel):
    key: str = Field(max_length=100)  # the page's own for this message, so that sending it again does nothing
    text: str
    session: str = ""
    steers: bool = False
    confirms: bool = False


def _refuse_command(text: str) -> None:
    """One of the terminal's would go to the model as a question, and /undo would undo nothing."""
    name = text.split()[0]
    if name.startswith("/") and name[1:].isalpha() and not (is_pick(text) or is_keep(text)):
        raise UsageError(f"{name} is no command on this page. Use the buttons under an answer, or the session's menu.")


class Page:
    def __init__(self, conversations: Conversations, access: Access, templates: Templates) -> None:
        self._conversations, self._access = conversations, access
        self._views = Views(conversations, templates)
        self._templates = templates
        self._sent: OrderedDict[str, asyncio.Task[str]] = OrderedDict()

    def routes(self) -> list[Route]:
        return [
            Route("/", self._shell),
            Route("/api/messages", self._message, methods=["POST"]),
            Route("/api/sessions/{id}/events", self._events),
        ]

    def _shell(self, _: Request) -> Response:
        response = HTMLResponse(self._templates.shell())
        response.set_cookie(self._access.cookie_name, self._access.cookie, _YEAR, httponly=True, samesite="strict")
        return response

    async def _message(self, request: Request) -> Response:
        message = await body_as(_Message, request)
        check_message(message.text)
        _refuse_command(message.text)
        earlier = self._sent.get(message.key)
        if earlier is None or (earlier.done() and earlier.exception()):
            self._sent[message.key] = asyncio.create_task(self._send(message))
        sending = self._sent[message.key]
        if len(self._sent) > _REMEMBERED:
            self._sent.popitem(last=False)
        return reply({"session": await asyncio.shield(sending)})

    async def _send(self, message: _Message) -> str:
        conversations = self._conversations
        conversation = (
            conversations.get(message.session) if message.session else await conversations.new(is_attended=True)
        )
        await conversation.send(message.text, steers=message.steers, plan_only=message.confirms)
        return conversation.id

    async def _events(self, request: Request) -> Response:
        conversation = self._conversations.get(request.path_params["id"])
        return event_stream(self._updates(conversation))

    async def _updates(self, conversation: Conversation) -> AsyncIterator[str]:
        """First every region, so that a page that reconnects needs nothing else."""
        shown: dict[str, str] = {}
        history: dict[str, str] = {}
        seen, changed = None, asyncio.Event()
        was_busy = False
        conversation.watchers.add(changed)
        try:
            while not self._conversations.is_shutting_down:
                changed.clear()
                running = conversation.shown
                if seen != (now := (conversation.endings, running and running.number, self._views.stamp(conversation))):
                    seen, history = now, await asyncio.to_thread(self._views.history, conversation, running)
                    continue
                regions = history | self._views.live(conversation)
                if regions != shown or was_busy != conversation.is_busy:
                    was_busy = conversation.is_busy
                    fresh = {name: html for name, html in regions.items() if shown.get(name) != html}
                    yield event({"order": [*regions], "regions": fresh, "busy": conversation.is_busy})
                    shown = regions
                await asyncio.sleep(_REDRAW)
                try:
                    await asyncio.wait_for(changed.wait(), KEEP_ALIVE)
                except TimeoutError:
                    yield COMMENT
        finally:
            conversation.watchers.discard(changed)
            conversation.touch()
