"""The HTTP client for a server, which is sent its own key and nothing about this machine or another service."""

from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl

from orchestrator.models import api_anthropic
from orchestrator.models.spec import ModelSpec

if TYPE_CHECKING:
    import httpx2
    import openai

CONNECT_TIMEOUT = 10  # seconds

_READ_BACK = "x-stainless-raw-response"  # by the client itself
_PLAIN = {"host", "accept", "accept-encoding", "connection", "content-type", "content-length", "user-agent", _READ_BACK}


def connect(spec: ModelSpec, key: str | None) -> "openai.AsyncOpenAI":
    import openai

    async def on_request(request: "httpx2.Request") -> None:
        set_headers(request, spec, key)

    return openai.AsyncOpenAI(
        **address_of(spec),
        api_key=key or "none",  # never None: the client would send OPENAI_API_KEY to whatever server this is
        max_retries=0,
        timeout=openai.Timeout(spec.timeout, connect=CONNECT_TIMEOUT),
        http_client=openai.DefaultAsyncHttpxClient(
            trust_env=not spec.is_loopback,  # a proxy has no business with loopback
            event_hooks={"request": [on_request]},
        ),
    )


def address_of(spec: ModelSpec) -> dict[str, Any]:
    """As arguments for a client, which would put its paths after a query such as Azure's api-version."""
    base_url, _, query = spec.base_url.partition("?")
    return {"base_url": base_url, "default_query": dict(parse_qsl(query))}


def set_headers(request: "httpx2.Request", spec: ModelSpec, key: str | None) -> None:
    """The client adds headers that describe this machine, and others from the user's settings for OpenAI."""
    is_openai = spec.api_key_env == "OPENAI_API_KEY"
    for name in list(request.headers):
        if name not in _PLAIN and (name.startswith("x-stainless") or not is_openai):
            del request.headers[name]
    if spec.follows_grammar:  # llama.cpp hangs up after a stream, which loses a request that follows at once
        request.headers["connection"] = "close"
    if is_openai or _was_redirected(request.url, spec):
        return
    if spec.provider == "anthropic":
        request.headers.update({"x-api-key": key or "none", "anthropic-version": api_anthropic.VERSION})
    else:
        request.headers["authorization"] = f"Bearer {key or 'none'}"


def _was_redirected(url: "httpx2.URL", spec: ModelSpec) -> bool:
    """To another server. A move from HTTP to HTTPS on the same host does not count."""
    own = url.join(spec.base_url)
    return url.host != own.host or (url.scheme, url.port) not in ((own.scheme, own.port), ("https", None))
