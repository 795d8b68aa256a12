"""The regions of a session's page as HTML, by name."""

import contextlib
from pathlib import Path

from markupsafe import Markup

from orchestrator import OrchestratorError
from orchestrator.core import events as ev
from orchestrator.core.result import steps_of
from orchestrator.server import review
from orchestrator.server.answers import Answer
from orchestrator.server.conversation import Conversation
from orchestrator.server.conversations import Conversations
from orchestrator.server.progress import RunningTurn
from orchestrator.server.rendering import Templates
from orchestrator.session.export import documents
from orchestrator.session.picking import turn_with_readings
from orchestrator.session.undo import turn_to_undo, undone_turns
from orchestrator.transcript.file import FILE_NAME, is_locked
from orchestrator.transcript.load import Recording, load
from orchestrator.transcript.titles import read_title

MOST_TURNS = 100


class Views:
    def __init__(self, conversations: Conversations, templates: Templates) -> None:
        self._conversations = conversations
        self._templates = templates
        self._render = templates.render

    def stamp(self, conversation: Conversation) -> tuple[object, ...]:
        """Changes when the session is renamed, or another process opens, closes or adds to it."""
        folder = self._conversations.sessions / conversation.id
        if not conversation.is_open:
            with contextlib.suppress(OSError):
                return read_title(folder), (folder / FILE_NAME).stat().st_size, is_locked(folder), undone_turns(folder)
        return (read_title(folder),)

    def history(self, conversation: Conversation, running: RunningTurn | None) -> dict[str, str]:
        """What the transcript has to show. It blocks."""
        try:
            recording = load(self._conversations.folder_of(conversation.id) / FILE_NAME)
        except OrchestratorError as error:
            return {"problem": self._render("chat", "problem", str(error))}
        turns = recording.state.turns
        is_elsewhere = not conversation.is_open and is_locked(recording.folder)
        if is_elsewhere:
            running = _running_in(recording)
        count = running.number - 1 if running else len(turns)
        first = max(0, count - MOST_TURNS)

        regions = {"bar": self._bar(recording, running)}
        if first:
            regions["earlier"] = self._render("chat", "earlier", first)
        regions |= self._turns(conversation, recording, slice(first, count), is_free=not (running or is_elsewhere))
        if is_elsewhere:
            regions |= self._running(running) if running else {}
            regions["elsewhere"] = self._render("chat", "elsewhere", bool(running))
        return regions

    def live(self, conversation: Conversation) -> dict[str, str]:
        regions = self._running(conversation.shown) if conversation.shown else {}
        if conversation.approvals:
            regions.pop("progress", None)
        regions |= review.approvals(self._templates, conversation)
        if conversation.remark:
            regions["remark"] = self._render("chat", "remark", conversation.remark)
        if conversation.waiting or conversation.unsent:
            regions["waiting"] = self._render("chat", "waiting", conversation.waiting, conversation.unsent)
        if conversation.problem:
            regions["problem"] = self._render("chat", "problem", conversation.problem)
        return regions

    def _bar(self, recording: Recording, running: RunningTurn | None) -> str:
        turns = recording.state.turns
        title = read_title(recording.folder)
        if not title and turns:
            title = turns[0].request
        if not title and running:
            title = running.request
        origin = ""
        with contextlib.suppress(OrchestratorError):  # it may have been deleted
            origin = self._conversations.folder_of(recording.origin).name
        is_rerun = turns[0].opening.rerun if turns else bool(running and running.is_rerun)
        return self._render("chat", "bar", recording.id, title, origin, is_rerun)

    def _turns(
        self, conversation: Conversation, recording: Recording, wanted: slice, *, is_free: bool
    ) -> dict[str, str]:
        offering = turn_with_readings(recording.state) if is_free else None
        undoable = None
        with contextlib.suppress(OrchestratorError, OSError):
            undoable = turn_to_undo(recording.folder, Path(recording.state.config.workspace))
        undone = undone_turns(recording.folder)
        regions = {}
        for section in documents.sections_of(recording, wanted):
            turn = section.turn
            answer = Answer(
                recording,
                section,
                is_open=is_free and turn.number == wanted.stop,
                can_pick=turn is offering,
                can_undo=is_free and turn.number == undoable,
                is_undone=turn.number in undone and turn.number != undoable,
            )
            held = ""
            if answer.is_open and turn.is_held:
                held = review.held_plan(self._templates, conversation, recording, section)
            regions[f"turn-{turn.number}"] = self._render("turn", "turn", answer, Markup(held))
        return regions

    def _running(self, running: RunningTurn) -> dict[str, str]:
        return {
            "request": self._render("chat", "request", running.request, running.steers),
            "plan": self._render("chat", "plan", running.plan),
            "progress": self._render("chat", "progress", running),
        }


def _running_in(recording: Recording) -> RunningTurn | None:
    """The turn that another program is taking. One that it only found cut short, on opening, is not running."""
    if not recording.state.turns or recording.state.turn.ending:
        return None
    for event in reversed(recording.events):
        if isinstance(event, ev.StepFinished) and event.status == "interrupted":
            return None
        if not isinstance(event, ev.Configured):
            break
    turn = recording.state.turn
    return RunningTurn(turn.number, turn.opening.message, is_new=True, plan=steps_of(turn, None), steers=turn.steers)
