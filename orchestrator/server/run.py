"""Start the server, and stop it so that every session can be resumed."""

import asyncio
import contextlib
import ipaddress
import logging
import os
import re
import secrets
import signal
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from types import FrameType

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect
from starlette.responses import FileResponse, JSONResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from orchestrator.errors import OrchestratorError, UsageError
from orchestrator.server import mcp
from orchestrator.server.access import Access, Guard
from orchestrator.server.actions import Actions
from orchestrator.server.completions import Completions
from orchestrator.server.conversations import Conversations
from orchestrator.server.files import Files
from orchestrator.server.fragments import Fragments
from orchestrator.server.page import Page
from orchestrator.server.previews import Previews
from orchestrator.server.rendering import SHARED_STYLES, Templates
from orchestrator.server.responses import on_error
from orchestrator.server.review import Review
from orchestrator.server.sessions import Sessions
from orchestrator.server.side import Side
from orchestrator.server.uploads import Uploads
from orchestrator.server.workflows import Workflows

__all__ = ["Conversations", "over_http", "over_stdio"]

TOKEN_VARIABLE = "ORCHESTRATOR_TOKEN"
_EXPOSED = "There is no TLS, and everyone who has the token shares the files and sessions, and can run code here."

Show = Callable[[Sequence[tuple[str, str]]], None]


def over_http(
    conversations: Conversations, host: str, port: int, other_names: Sequence[str], public_url: str, show: Show
) -> None:
    if public_url and not re.fullmatch(r"https?://[\w.-]+(:\d+)?(/[\w./-]*)?", public_url):
        raise UsageError("Write --public-url like http://localhost:8765.")
    supplied = os.environ.get(TOKEN_VARIABLE, "").strip()
    token = supplied or secrets.token_urlsafe(24)
    os.environ[TOKEN_VARIABLE] = token  # which keeps it out of transcripts
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        access = Access(token, [host, *other_names], public_url, is_exposed=not bound.is_loopback)
        name = host
        if bound.is_unspecified:
            name = "127.0.0.1"
        elif ":" in host:
            name = f"[{host}]"
        lines = _addresses(f"http://{name}:{port}", None if supplied else token)
        show(lines if bound.is_loopback else [*lines, ("Warning", _EXPOSED)])
        # With no access log, the page's first address is written nowhere.
        config = uvicorn.Config(
            application(conversations, access),
            log_config=None,
            log_level=logging.ERROR,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises it again once it has stopped
        with contextlib.suppress(KeyboardInterrupt):
            _Server(config, conversations).run([listener])


def _addresses(url: str, made_token: str | None) -> list[tuple[str, str]]:
    """A token that the user supplied outlasts this run, so it is kept out of the output, which may be a log."""
    if made_token is None:
        return [("Page", f"{url}/"), ("API", f"{url}/v1 and /mcp, with the token in {TOKEN_VARIABLE}")]
    return [("Page", f"{url}/?token={made_token}"), ("API", f"{url}/v1 and /mcp, with that token")]


def over_stdio(conversations: Conversations) -> None:
    async def serve() -> None:
        async with conversations.serving():
            await mcp.serve_stdio(conversations)

    asyncio.run(serve())


def application(conversations: Conversations, access: Access) -> Starlette:
    mcp_route, mcp_running = mcp.over_http(conversations)

    @contextlib.asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with conversations.serving(), mcp_running():
            yield

    templates = Templates(access)
    routes = [
        Route("/health", lambda _: JSONResponse({"status": "ok"})),
        Route("/static/answer.css", lambda _: FileResponse(SHARED_STYLES)),
        Mount("/static", StaticFiles(packages=[("orchestrator.server", "static")])),
        *Side(conversations, templates).routes(),
        *Sessions(conversations, templates).routes(),
        *Previews(conversations, templates).routes(),
        *Workflows(conversations, templates).routes(),
        *Review(conversations, templates).routes(),
        *Uploads(conversations).routes(),
        *Page(conversations, access, templates).routes(),
        *Actions(conversations).routes(),
        *Fragments(conversations, templates).routes(),
        *Files(conversations).routes(),
        *Completions(conversations, access).routes(),
        mcp_route,
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(Guard, access)],
        exception_handlers=dict.fromkeys((HTTPException, OrchestratorError, OSError, ClientDisconnect), on_error),
        lifespan=lifespan,
    )


class _Server(uvicorn.Server):
    """Ends the turns and the open streams at once, which uvicorn would wait for."""

    def __init__(self, config: uvicorn.Config, conversations: Conversations) -> None:
        super().__init__(config)
        self._conversations = conversations

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        asyncio.get_running_loop().call_soon_threadsafe(self._conversations.shut_down)
        super().handle_exit(sig, frame)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise UsageError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
