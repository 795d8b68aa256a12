"""The page's regions as HTML, by name."""

import contextlib

from markupsafe import Markup

from orchestrator import OrchestratorError
from orchestrator.sandbox.backups import Backups
from orchestrator.server import review
from orchestrator.server.conversation import Conversation
from orchestrator.server.conversations import Conversations
from orchestrator.server.progress import RunningTurn
from orchestrator.server.rendering import Templates
from orchestrator.session.export import documents
from orchestrator.session.picking import turn_with_readings
from orchestrator.transcript.file import FILE_NAME, is_locked
from orchestrator.transcript.load import load

MOST_TURNS = 100


class Views:
    def __init__(self, conversations: Conversations, templates: Templates) -> None:
        self._conversations = conversations
        self._templates = templates
        self._render = templates.render

    def stamp(self, conversation: Conversation) -> tuple[int, bool] | None:
        """Changes when another process opens, closes or adds to the session."""
        if conversation.is_open:
            return None
        folder = self._conversations.sessions / conversation.id
        with contextlib.suppress(OSError):
            return (folder / FILE_NAME).stat().st_size, is_locked(folder)
        return None

    def history(self, conversation: Conversation, running: RunningTurn | None) -> dict[str, str]:
        """The turns that have ended. It blocks."""
        try:
            recording = load(self._conversations.folder_of(conversation.id) / FILE_NAME)
        except OrchestratorError as error:
            return {"problem": self._render("chat", "problem", str(error))}
        count = running.number - 1 if running else len(recording.state.turns)
        first = max(0, count - MOST_TURNS)
        is_elsewhere = not conversation.is_open and is_locked(recording.folder)
        can_undo = bool(Backups(recording.folder).entries())
        regions = {"tools": self._render("chat", "tools", recording.id, count, first, can_undo)}
        offering = None if running or is_elsewhere else turn_with_readings(recording.state)
        for section in documents.sections_of(recording, slice(first, count)):
            turn = section.turn
            is_open = turn.number == count and not (running or is_elsewhere)
            held = (
                review.held_plan(self._templates, conversation, recording, section) if is_open and turn.is_held else ""
            )
            shown = self._render("chat", "turn", section, is_open, turn is offering, Markup(held))
            regions[f"turn-{turn.number}"] = shown
        if is_elsewhere:
            message = "This session is open in another program. Close it there, or fork it to work on a copy."
            regions["elsewhere"] = self._render("chat", "problem", message)
        return regions

    def live(self, conversation: Conversation) -> dict[str, str]:
        regions = {}
        running = conversation.shown
        if running:
            regions["request"] = self._render("chat", "request", running.request, running.steers)
            regions["plan"] = self._render("steps", "graph", running.plan, "live") if running.plan else ""
            regions["progress"] = self._render("chat", "progress", running)
        regions |= review.approvals(self._templates, conversation)
        if conversation.waiting or conversation.unsent:
            regions["waiting"] = self._render("chat", "waiting", conversation.waiting, conversation.unsent)
        if conversation.problem:
            regions["problem"] = self._render("chat", "problem", conversation.problem)
        return regions
