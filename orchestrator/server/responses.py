"""Reading requests and writing replies, the same way on every route. Errors have OpenAI's shape."""

import json
from collections.abc import AsyncIterator
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from orchestrator.errors import EditedSince, OrchestratorError, StorageError, TranscriptError

LARGEST_BODY = 4_000_000  # bytes, for all but an upload
KEEP_ALIVE = 3.0  # seconds of silence in a stream, at most
COMMENT = ": keep-alive\n\n"

_Body = TypeVar("_Body", bound=BaseModel)
_KINDS = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class Busy(OrchestratorError):
    """Too many turns are running or waiting."""


async def chunks(request: Request, most: int) -> AsyncIterator[bytes]:
    """The body, if it is no larger than that."""
    too_large = HTTPException(413, f"The limit here is {most:,} bytes. Put a larger file in the workspace yourself.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    async for chunk in request.stream():
        if (most := most - len(chunk)) < 0:
            raise too_large
        yield chunk


async def body_as(kind: type[_Body], request: Request) -> _Body:
    data = b"".join([chunk async for chunk in chunks(request, LARGEST_BODY)])
    try:
        return kind.model_validate(json.loads(data))
    except ValidationError as error:
        first = error.errors()[0]
        raise HTTPException(400, f"In {'.'.join(map(str, first['loc'])) or 'the body'}: {first['msg']}.") from None
    except (ValueError, RecursionError):
        raise HTTPException(400, "The body is not valid JSON.") from None


def reply(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type="application/json")


def event(value: Any) -> str:
    return f"data: {json.dumps(value)}\n\n"


def event_stream(lines: AsyncIterator[str]) -> Response:
    return StreamingResponse(lines, media_type="text/event-stream", headers={"x-accel-buffering": "no"})


def error_body(status: int, message: str, code: str | None = None) -> dict[str, Any]:
    kind = _KINDS.get(status, "server_error" if status >= 500 else "invalid_request_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def refusal(status: int, message: str, code: str | None = None) -> Response:
    response = reply(error_body(status, message, code), status)
    response.headers.update({"www-authenticate": "Bearer"} if status == 401 else {})
    response.headers["x-should-retry"] = str(status == 429).lower()  # or the openai client would take the turn again
    return response


async def on_error(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return refusal(error.status_code, error.detail)
        case Busy():
            return refusal(429, str(error))
        case EditedSince():
            return refusal(409, str(error), "edited")
        case TranscriptError():
            return refusal(409, str(error))
        case StorageError() | OSError():
            return refusal(507, str(error))
    return refusal(400, str(error))
