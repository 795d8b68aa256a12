"""Who may use the server. It runs code, so neither a web site nor another user of the machine may drive it.

A browser sends a cookie to every port of a host, so the cookie opens only the empty page. Everything in that page is
fetched with the token, and a file is reached by a link that is signed for that file alone.
"""

import contextlib
import hashlib
import hmac
import ipaddress
import socket
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from orchestrator.server.responses import refusal

FILES = "/files/"
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-store",
}
_TOKEN_FORM = Path(__file__).with_name("static") / "token.html"
_NO_TOKEN = "This needs the token. Open the address that `orchestrator serve` printed, or send `Authorization: Bearer`."


class Access:
    def __init__(self, token: str, names: Iterable[str], public_url: str, *, is_exposed: bool) -> None:
        self.public_url = public_url
        self._token, self._is_exposed = token, is_exposed
        self._names = {"localhost", "127.0.0.1", "::1", *(name.lower() for name in names)}
        self._names |= {urlsplit(public_url).hostname or "localhost"}
        self._names |= {socket.gethostname().lower()} if is_exposed else set()
        self.cookie_name, self.cookie = f"orchestrator-{self._signature('name')[:8]}", self._signature("page")

    def link(self, *parts: str | int) -> str:
        """A path under /files that needs no token."""
        path = FILES + "/".join(map(str, parts))
        return f"{quote(path, errors='replace')}?signature={self._signature(path)}"

    def objection(self, request: Request) -> Response | None:
        host, path = request.headers.get("host", "").lower(), request.scope["path"]
        if not self._is_own(host):
            return refusal(421, "The server does not go by that host name. To add one, pass --allow-host NAME.")
        if request.headers.get("origin", f"//{host}").lower().partition("//")[2] != host:
            return refusal(403, "Requests from other web sites are refused.")
        if path == "/health" or path.startswith("/static/") or self._is_authorised(request, path):
            return None
        is_browsing = request.method == "GET" and "text/html" in request.headers.get("accept", "")
        if path == "/" or is_browsing:
            return HTMLResponse(_TOKEN_FORM.read_bytes(), 401)
        return refusal(401, _NO_TOKEN)

    def _is_authorised(self, request: Request, path: str) -> bool:
        scheme, _, sent = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(sent.strip(), self._token):
            return True
        if request.method not in ("GET", "HEAD"):
            return False
        if path == "/":
            has_cookie = _same(request.cookies.get(self.cookie_name, ""), self.cookie)
            return _same(request.query_params["token"], self._token) if "token" in request.query_params else has_cookie
        return path.startswith(FILES) and _same(request.query_params.get("signature", ""), self._signature(path))

    def _is_own(self, host: str) -> bool:
        """A name that someone else controls could be pointed at this machine. A bare address cannot."""
        with contextlib.suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return "@" not in host and (name in self._names or (self._is_exposed and bool(ipaddress.ip_address(name))))
        return False

    def _signature(self, text: str) -> str:
        return hmac.new(self._token.encode(), text.encode(errors="replace"), hashlib.sha256).hexdigest()[:32]


class Guard:
    """Applies `Access` to each request, and adds the security headers to each reply."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        objection = self._access.objection(Request(scope)) if scope["type"] == "http" else None
        await (objection or self._app)(scope, receive, send_with_headers)


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))
