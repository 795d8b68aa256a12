"""A closer look at one table or document, where a doubt about how a table was read can be settled."""

import asyncio
from typing import Any

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from orchestrator import OrchestratorError, Session
from orchestrator.errors import UsageError
from orchestrator.server.conversations import Conversations
from orchestrator.server.rendering import Templates
from orchestrator.server.responses import body_as, reply
from orchestrator.server.uploaded import Uploaded

ROWS = 50
CHARACTERS = 20_000


class _Settlement(BaseModel):
    session: str = ""
    table: str
    why: str
    answer: str


class Previews:
    def __init__(self, conversations: Conversations, templates: Templates) -> None:
        self._conversations = conversations
        self._render = templates.render
        self._uploaded = Uploaded(conversations.sessions)

    def routes(self) -> list[Route]:
        return [
            Route("/api/preview/table", self._table),
            Route("/api/preview/document", self._document),
            Route("/api/preview/settle", self._settle, methods=["POST"]),
        ]

    async def _table(self, request: Request) -> Response:
        name, id = request.query_params.get("name", ""), request.query_params.get("session", "")
        async with self._conversations.viewer_of(id) as viewer:
            return reply({"html": await asyncio.to_thread(self._table_html, viewer, name, False)})

    async def _document(self, request: Request) -> Response:
        name, id = request.query_params.get("name", ""), request.query_params.get("session", "")
        async with self._conversations.viewer_of(id) as viewer:
            return reply({"html": await asyncio.to_thread(self._document_html, viewer, name)})

    async def _settle(self, request: Request) -> Response:
        chosen = await body_as(_Settlement, request)
        async with self._conversations.viewer_of(chosen.session) as viewer:
            await asyncio.to_thread(viewer.inspector.settle, chosen.table, chosen.why, chosen.answer)
            return reply({"html": await asyncio.to_thread(self._table_html, viewer, chosen.table, True)})

    def _table_html(self, viewer: Session, name: str, is_settled: bool) -> str:
        found = viewer.catalogue()
        table = _table_in(found, name)
        rows, problem = None, ""
        try:
            rows = viewer.inspector.first_rows(name, ROWS)
        except OrchestratorError as error:
            problem = str(error)
        joins = [join for join in found["joins"] if any(end.startswith(f"{name}.") for end in join)]
        questions = viewer.inspector.questions(name) if table["doubts"] else []
        upload = self._as_upload(viewer, table["source"])
        return self._render("previews", "table", table, rows, problem, questions, joins, upload, is_settled)

    def _document_html(self, viewer: Session, name: str) -> str:
        pages = viewer.inspector.pages(name)
        shown, room = [], CHARACTERS
        for number, text in pages:
            if room > 0:
                shown.append((number, text[:room].strip()))
            room -= len(text)
        count = sum(number is not None for number, _ in pages)
        words = sum(len(text.split()) for _, text in pages)
        return self._render("previews", "document", name, shown, count, words, room < 0, self._as_upload(viewer, name))

    def _as_upload(self, viewer: Session, source: str) -> str:
        return source if source in self._uploaded.present(viewer.workspace) else ""


def _table_in(found: dict[str, Any], name: str) -> dict[str, Any]:
    for table in found["tables"]:
        if table["name"] == name:
            return dict(table)
    raise UsageError(f"There is no table {name[:100]!r} in the folder now.")
