"""The routes that list, rename and delete sessions, and save one as a plan file."""

import asyncio
import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from orchestrator.engine.plan_file.parameters import settings_in
from orchestrator.errors import UsageError
from orchestrator.sandbox import backups
from orchestrator.server.conversations import Conversations
from orchestrator.server.rendering import Templates
from orchestrator.server.responses import body_as, reply
from orchestrator.server.session_list import Row, SessionList, kinship
from orchestrator.session.deleting import holds_copies
from orchestrator.session.export.plan import export_plan
from orchestrator.transcript.file import FILE_NAME
from orchestrator.transcript.load import load, summary
from orchestrator.transcript.titles import write_title

PAGE = 50  # sessions


class _Title(BaseModel):
    title: str


class _Parameters(BaseModel):
    params: str = ""  # NAME=VALUE on each line


@dataclass(frozen=True, slots=True)
class _Entry:
    row: Row
    state: str
    kinship: str  # empty if it began by itself
    origin: Row | None  # None too if that was deleted
    excerpt: str


class Sessions:
    def __init__(self, conversations: Conversations, templates: Templates) -> None:
        self._conversations = conversations
        self._render = templates.render
        self._list = SessionList(conversations.sessions)

    def routes(self) -> list[Route]:
        return [
            Route("/api/sessions", self._listed),
            Route("/api/sessions/{id}/about", self._about),
            Route("/api/sessions/{id}/title", self._rename, methods=["POST"]),
            Route("/api/sessions/{id}/delete", self._delete, methods=["POST"]),
            Route("/api/sessions/{id}/plan", self._as_plan, methods=["POST"]),
        ]

    def _listed(self, request: Request) -> Response:
        asked = request.query_params
        words, current = asked.get("search", "").casefold().split(), asked.get("session", "")
        pages = int(asked["pages"]) if re.fullmatch(r"[1-9][0-9]{0,4}", asked.get("pages", "")) else 1
        rows = self._list.rows()
        found = [row for row in rows.values() if not words or row.matches(words)]
        entries = [self._entry(row, rows, words) for row in found[: pages * PAGE]]
        html = self._render("sessions", "listed", entries, len(found) - len(entries), current, bool(words))
        return reply({"sessions": html, "files": self._stamp_of_files(current if current in rows else "")})

    def _about(self, request: Request) -> Response:
        folder, rows = self._folder(request), self._list.rows()
        if folder.name not in rows:
            raise UsageError("This session has had no turn yet.")
        entry = self._entry(rows[folder.name], rows, [])
        return reply({"html": self._render("sessions", "about", entry, holds_copies(folder))})

    async def _rename(self, request: Request) -> Response:
        folder, body = self._folder(request), await body_as(_Title, request)
        title = await asyncio.to_thread(write_title, folder, body.title)
        self._conversations.get(folder.name).redraw()
        return reply({"title": title})

    async def _delete(self, request: Request) -> Response:
        deleted = await self._conversations.delete(request.path_params["id"])
        note = "The session was deleted."
        if deleted.kept_in:
            note += f" `orchestrator undo {deleted.kept_in.name}` can still restore the files that it changed."
        return reply({"note": note})

    async def _as_plan(self, request: Request) -> Response:
        path, body = self._folder(request) / FILE_NAME, await body_as(_Parameters, request)
        pairs = [re.sub(r"\s*=\s*", "=", line.strip(), count=1) for line in body.params.splitlines() if line.strip()]
        params = settings_in(pairs, "A parameter's line")
        plan = await asyncio.to_thread(lambda: export_plan(load(path), params))
        words = re.findall(r"\w+", (await asyncio.to_thread(summary, path)).title.lower())
        name = f"{'-'.join(words[:6])[:60] or 'plan'}.yaml"
        return reply({"name": name, "text": plan.text, "html": self._render("sessions", "saved", name, plan.notes)})

    def _folder(self, request: Request) -> Path:
        return self._conversations.folder_of(request.path_params["id"])

    def _entry(self, row: Row, rows: dict[str, Row], words: list[str]) -> _Entry:
        origin = rows.get(row.outline.origin)
        related = kinship(row, origin) if row.outline.origin else ""
        here = self._conversations.state_of(row.id)
        state = here or self._list.state_of(row, is_open_here=here is not None)
        return _Entry(row, state, related, origin, row.excerpt(words))

    def _stamp_of_files(self, id: str) -> str:
        """It changes when a file comes or goes, and with each undo, even one in the terminal."""
        watched = [self._conversations.workspace, self._conversations.sessions / id / backups.FOLDER]
        times = []
        for folder in watched:
            with contextlib.suppress(OSError):
                times.append(str(folder.stat().st_mtime_ns))
        return " ".join(times)
