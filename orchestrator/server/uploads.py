"""Uploads into the workspace. None can leave that folder."""

import asyncio
import os
import time
import uuid
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from orchestrator.errors import UsageError
from orchestrator.sandbox.listing import is_private
from orchestrator.server.conversations import Conversations
from orchestrator.server.responses import chunks, refusal, reply
from orchestrator.transcript.checkpoints import copy_whole
from orchestrator.transcript.partials import replacing_tidily

LARGEST_UPLOAD = 1_000_000_000  # bytes
REPLACED = ".replaced"  # in the folder of sessions


class Uploads:
    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations

    def routes(self) -> list[Route]:
        return [Route("/api/uploads/{name}", self._upload, methods=["PUT"])]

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
                    await asyncio.to_thread(self._keep, target)
        except FileExistsError:
            return is_taken
        return reply({"name": name}, 201)

    def _keep(self, file: Path) -> None:
        """Copy a file that an upload is about to replace."""
        folder = self._conversations.sessions / REPLACED
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
        copy_whole(file, folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}" / file.name)
