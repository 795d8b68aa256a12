"""Downloads from sessions. None can leave its session's folder."""

import mimetypes
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import BinaryIO
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from orchestrator.data import spreadsheets
from orchestrator.server.access import FILES
from orchestrator.server.conversations import Conversations
from orchestrator.server.tables import file_name, tables_in
from orchestrator.session.export import render
from orchestrator.session.export.documents import TurnSection, sections_of
from orchestrator.transcript.checkpoints import open_regular
from orchestrator.transcript.file import FILE_NAME
from orchestrator.transcript.load import Recording, load

PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")  # these cannot hold a script, so a browser may show them


class Files:
    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations

    def routes(self) -> list[Route]:
        return [
            Route(FILES + "{id}/report", self._report),
            Route(FILES + "{id}/{turn}/artifact/{name:path}", self._artifact),
            Route(FILES + "{id}/{turn}/table/{name}.{format}", self._table),
        ]

    def _report(self, request: Request) -> Response:
        recording = load(self._conversations.folder_of(request.path_params["id"]) / FILE_NAME)
        return Response(render(recording, "report"), headers=_download(f"report-{recording.id}.html"))

    def _artifact(self, request: Request) -> Response:
        name = request.path_params["name"]
        _, section = section_in(self._conversations, request)
        try:
            file = open_regular(section.files[name])
        except (KeyError, OSError):
            raise HTTPException(404, "That turn has no such file.") from None
        return StreamingResponse(_read(file), headers=_download(name))

    def _table(self, request: Request) -> Response:
        recording, section = section_in(self._conversations, request)
        table = tables_in(section).get(request.path_params["name"])
        format = request.path_params["format"]
        if table is None or format not in ("csv", "xlsx"):
            raise HTTPException(404, "That turn has no such table.")
        headers = _download(file_name(section, format))
        if format == "csv":
            return StreamingResponse(spreadsheets.csv_pieces(table, recording.folder), headers=headers)
        return Response(spreadsheets.as_workbook(table, recording.folder), headers=headers)


def section_in(conversations: Conversations, request: Request) -> tuple[Recording, TurnSection]:
    """The session and the turn that the request's path names. It blocks."""
    number = _number(request, "turn")
    recording = load(conversations.folder_of(request.path_params["id"]) / FILE_NAME)
    for section in sections_of(recording, slice(number - 1, number)):
        return recording, section
    raise HTTPException(404, "The session has no such turn.")


def _number(request: Request, name: str) -> int:
    text = request.path_params[name]
    if not (text.isdecimal() and len(text) < 10):
        raise HTTPException(404, f"That is no {name}'s number.")
    return int(text)


def _download(name: str) -> dict[str, str]:
    """A page or an SVG that code wrote must never run in the server's origin."""
    is_picture = Path(name).suffix.lower() in PICTURES
    saved_as = quote(PurePosixPath(name).name, safe="", errors="replace")
    return {
        "content-type": (is_picture and mimetypes.guess_type(name)[0]) or "application/octet-stream",
        "content-disposition": f"{'inline' if is_picture else 'attachment'}; filename*=UTF-8''{saved_as}",
        "content-security-policy": "sandbox allow-downloads; default-src 'none'; img-src 'self'",
    }


def _read(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(1 << 20):
            yield chunk
