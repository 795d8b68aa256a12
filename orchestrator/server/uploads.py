"""Uploads into the workspace. None can leave that folder."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from orchestrator.errors import UsageError
from orchestrator.sandbox.listing import is_private
from orchestrator.server.conversations import Conversations
from orchestrator.server.responses import chunks, refusal, reply
from orchestrator.server.uploaded import Uploaded
from orchestrator.text import counted
from orchestrator.transcript.partials import replacing_tidily

LARGEST_UPLOAD = 1_000_000_000  # bytes


class Uploads:
    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations
        self._uploaded = Uploaded(conversations.sessions)

    def routes(self) -> list[Route]:
        return [
            Route("/api/uploads/{name}", self._upload, methods=["PUT"]),
            Route("/api/uploads/{name}/outcome", self._outcome),
            Route("/api/uploads/{name}/remove", self._remove, methods=["POST"]),
            Route("/api/uploads/{name}/restore", self._restore, methods=["POST"]),
        ]

    async def _upload(self, request: Request) -> Response:
        name = request.path_params["name"]
        if is_private(name) or not name.isprintable() or set(name) & set("/\\:") or len(name.encode()) > 200:
            raise UsageError("A file of that name would be hidden, or cannot be made. Rename it.")
        workspace = await self._conversations.workspace_of(request.query_params.get("session", ""))
        target = workspace / name
        is_taken = refusal(409, f"There is already a {name} in the workspace.", "exists")
        may_replace = request.query_params.get("replace") == "yes" and not target.is_dir()
        if os.path.lexists(target) and not may_replace:
            return is_taken
        try:
            with replacing_tidily(target) as file:
                async for chunk in chunks(request, LARGEST_UPLOAD):
                    await asyncio.to_thread(file.write, chunk)
                await asyncio.to_thread(os.fsync, file.fileno())
                if os.path.lexists(target) and not may_replace:  # it came while this one was on its way
                    raise FileExistsError
                if target.is_file() and not target.is_symlink():
                    await asyncio.to_thread(self._uploaded.keep_copy, target)
        except FileExistsError:
            return is_taken
        await asyncio.to_thread(self._uploaded.add, target)
        return reply({"name": name}, 201)

    async def _outcome(self, request: Request) -> Response:
        async with self._conversations.viewer_of(request.query_params.get("session", "")) as viewer:
            found = await asyncio.to_thread(viewer.catalogue)
        text, tone = _outcome_in(found, request.path_params["name"])
        return reply({"text": text, "tone": tone})

    async def _remove(self, request: Request) -> Response:
        return await self._move(request, self._uploaded.remove)

    async def _restore(self, request: Request) -> Response:
        return await self._move(request, self._uploaded.restore)

    async def _move(self, request: Request, move: Callable[[Path, str], None]) -> Response:
        workspace = await self._conversations.workspace_of(request.query_params.get("session", ""))
        await asyncio.to_thread(move, workspace, request.path_params["name"])
        return reply({})


def sources_in(found: dict[str, Any]) -> set[str]:
    """The files that the catalogue lists under their own names."""
    return {entry["source"] for key in ("tables", "documents", "unread", "withheld") for entry in found[key]}


def _outcome_in(found: dict[str, Any], name: str) -> tuple[str, str]:
    """What the catalogue made of a file, and the tone to say it in."""
    troubles = [entry["why"] for entry in (*found["unread"], *found["withheld"]) if entry["source"] == name]
    read, is_doubted = [], False
    for table in found["tables"]:
        if table["source"] == name:
            read.append(f"the table {table['name']}, with {counted(table['rows'], 'row')}")
            is_doubted = is_doubted or bool(table["doubts"])
        elif any(part["source"] == name for part in table.get("files", ())):
            read.append(f"a part of the table {table['name']}")
    if len(read) > 2:
        read = [counted(len(read), "table")]
    if not read and {"source": name} in found["documents"]:
        read = ["a document"]
    if not read:
        return " ".join(["Added, but not read.", *(troubles or ["It is no kind of table or document."])]), "care"
    if is_doubted:
        troubles.append("There is a doubt about how to read it. Open it under Data.")
    return " ".join([f"Added as {' and '.join(read)}.", *troubles]), "care" if troubles else "good"
