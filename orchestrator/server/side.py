"""The side panel: the folder's data, and the list of sessions."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from orchestrator.core.events import ResultTable
from orchestrator.server.conversations import Conversations
from orchestrator.server.rendering import Templates
from orchestrator.server.responses import reply
from orchestrator.transcript.load import summary, transcripts_in

MOST_SESSIONS, MOST_TABLES = 100, 200
_MOST_SUGGESTIONS = 4


class Side:
    def __init__(self, conversations: Conversations, templates: Templates) -> None:
        self._conversations = conversations
        self._render = templates.render

    def routes(self) -> list[Route]:
        return [
            Route("/api/catalogue", self._catalogue),
            Route("/api/sessions", lambda _: reply(self.session_list())),
        ]

    async def _catalogue(self, request: Request) -> Response:
        workspace = await self._conversations.workspace_of(request.query_params.get("session", ""))
        found = await self._conversations.catalogue(workspace)
        return reply(await asyncio.to_thread(self.catalogue, found, workspace))

    def catalogue(self, found: dict[str, Any], workspace: Path) -> dict[str, str]:
        tables = found["tables"][:MOST_TABLES]
        previews = [(table, _first_rows(table)) for table in tables]
        suggestions = list(_suggestions(found))[:_MOST_SUGGESTIONS]
        setup = []
        for label, text in self._conversations.description:
            if label == "Workspace":
                text = str(workspace)
            setup.append((label, text))
        return {
            "catalogue": self._render("side", "catalogue", found, previews),
            "welcome": self._render("side", "welcome", workspace.name, suggestions),
            "setup": self._render("side", "setup", setup),
        }

    def session_list(self) -> dict[str, str]:
        rows = map(summary, reversed(transcripts_in(self._conversations.sessions)[-MOST_SESSIONS:]))
        listed = [(row, self._conversations.is_running(row.id)) for row in rows if row.turns]
        return {"sessions": self._render("side", "sessions", listed)}


def _first_rows(table: dict[str, Any]) -> ResultTable:
    """Under the file's own headings."""
    columns = tuple(column["name"] for column in table["columns"])
    return ResultTable(columns, tuple(table["first_rows"]), table["rows"], labels=columns)


def _last_amount(table: dict[str, Any], keys: set[str]) -> str | None:
    for column in reversed(table["columns"]):
        is_count = column["type"] == "int" and column["distinct"] < table["rows"]
        is_key = f"{table['name']}.{column['name']}" in keys
        if (column["type"] == "float" or is_count) and not is_key:
            return str(column["name"])
    return None


def _first_grouping(table: dict[str, Any]) -> str | None:
    for column in table["columns"]:
        if column["type"] == "text" and 1 < column["distinct"] <= 12:
            return str(column["name"])
    return None


def _suggestions(found: dict[str, Any]) -> Iterator[str]:
    """From the largest table's columns. A number that is a key or a join's end is no amount to add up."""
    keys: set[str] = set()
    for join in found["joins"]:
        keys.update(join)
    for table in sorted(found["tables"], key=lambda table: -table["rows"])[:2]:
        name, columns = table["name"], table["columns"]
        amount = _last_amount(table, keys)
        group = _first_grouping(table)
        if group:
            yield f"How many rows does {name} have for each {group}?"
        else:
            yield f"How many rows does {name} have?"
        if amount and group:
            yield f"Which {group} has the highest average {amount}?"
        if amount and any(column["type"] == "datetime" for column in columns):
            yield f"Chart the total {amount} by month"
        if found["documents"]:
            break
    for document in found["documents"]:
        yield f"Summarise {document['source']}"
