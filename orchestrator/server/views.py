"""The page's regions as HTML, by name."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from orchestrator import OrchestratorError
from orchestrator.core.events import ResultTable
from orchestrator.sandbox.backups import Backups
from orchestrator.server.access import Access
from orchestrator.server.conversation import Conversation
from orchestrator.server.conversations import Conversations
from orchestrator.server.progress import RunningTurn
from orchestrator.session.export import documents
from orchestrator.session.picking import turn_with_readings
from orchestrator.session.plans import as_yaml
from orchestrator.text import harmless
from orchestrator.transcript.file import FILE_NAME, is_locked
from orchestrator.transcript.load import load, summary, transcripts_in

SHARED_STYLES = Path(documents.__file__).with_name("answer.css")
MOST_TURNS, MOST_SESSIONS, MOST_TABLES = 100, 100, 200
_MOST_SUGGESTIONS = 4


class Views:
    def __init__(self, conversations: Conversations, access: Access) -> None:
        self._conversations = conversations
        self._environment = documents.environment(Path(__file__).with_name("templates"))
        self._environment.globals |= {"link": access.link}
        self._environment.filters |= {"step_json": lambda step: json.dumps(asdict(step))}

    def shell(self) -> str:
        """It holds nothing of the user's, since the cookie alone opens it."""
        return harmless(self._environment.get_template("shell.html.j2").render())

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
            held = as_yaml(turn.init_plan, turn.request) if is_open and turn.is_held else ""
            shown = self._render("chat", "turn", section, is_open, turn is offering, held, recording.state.cards)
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
            regions["plan"] = self._render("plan", "graph", running.plan, "live") if running.plan else ""
            regions["progress"] = self._render("chat", "progress", running)
        for key, (request, _) in conversation.approvals.items():
            regions[f"approval-{key}"] = self._render("chat", "approval", key, request)
        if conversation.waiting or conversation.unsent:
            regions["waiting"] = self._render("chat", "waiting", conversation.waiting, conversation.unsent)
        if conversation.problem:
            regions["problem"] = self._render("chat", "problem", conversation.problem)
        return regions

    def _render(self, template: str, macro: str, *arguments: Any) -> str:
        module = self._environment.get_template(f"{template}.html.j2").module
        return harmless(getattr(module, macro)(*arguments)).strip()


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
