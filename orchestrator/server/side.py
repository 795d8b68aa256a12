"""The side panel's account of the folder: its tables and documents, and the team's workflows."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from orchestrator import Session
from orchestrator.errors import TeamError
from orchestrator.server.conversations import Conversations
from orchestrator.server.rendering import Templates
from orchestrator.server.responses import reply
from orchestrator.server.uploaded import Uploaded
from orchestrator.server.uploads import sources_in

_MOST_SUGGESTIONS = 4


class Side:
    def __init__(self, conversations: Conversations, templates: Templates) -> None:
        self._conversations = conversations
        self._render = templates.render
        self._uploaded = Uploaded(conversations.sessions)

    def routes(self) -> list[Route]:
        return [Route("/api/catalogue", self._catalogue)]

    async def _catalogue(self, request: Request) -> Response:
        async with self._conversations.viewer_of(request.query_params.get("session", "")) as viewer:
            return reply(await asyncio.to_thread(self._regions, viewer))

    def _regions(self, viewer: Session) -> dict[str, str]:
        workspace, problem = viewer.workspace, ""
        try:
            found = viewer.catalogue()
        except TeamError as error:  # ORCHESTRATOR.yaml may name an upload that was removed, which must stay in reach
            found = {key: [] for key in ("tables", "joins", "documents", "unread", "withheld")}
            problem = str(error)
        uploads, removed = self._uploaded.present(workspace), self._uploaded.removed(workspace)
        known = sources_in(found)
        others = [name for name in uploads if name not in known]
        suggestions = list(_suggestions(found))[:_MOST_SUGGESTIONS]
        return {
            "catalogue": self._render("side", "catalogue", found, problem, uploads, others, removed),
            "workflows": self._render("side", "workflows", self._conversations.inspector.workflows()),
            "welcome": self._render("side", "welcome", workspace.name, suggestions),
            "setup": self._render("side", "setup", self._setup(workspace)),
        }

    def _setup(self, workspace: Path) -> list[tuple[str, str]]:
        rows = []
        for label, text in self._conversations.description:
            rows.append((label, str(workspace) if label == "Workspace" else text))
        return rows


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
