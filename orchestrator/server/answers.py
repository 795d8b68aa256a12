"""An ended turn as the page shows it: what it says, and what can be done with it now."""

import contextlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from orchestrator import OrchestratorError
from orchestrator.core.answer import Part
from orchestrator.core.events import ResultTable
from orchestrator.core.result import basis_of
from orchestrator.data import folder_file
from orchestrator.engine.approval import was_refused
from orchestrator.sandbox.workdir import FILES_CHANGED
from orchestrator.server import steps
from orchestrator.server.parts import parts_in
from orchestrator.server.tables import TablePage, page_of, tables_in
from orchestrator.session.export.documents import TurnSection
from orchestrator.transcript.checkpoints import open_regular
from orchestrator.transcript.load import Recording

_HEAD = 2048  # bytes of a picture, which name the program that made it


@dataclass(frozen=True)
class Answer:
    recording: Recording
    section: TurnSection
    is_open: bool = False  # it is the last turn, and the session is free
    can_pick: bool = False
    can_undo: bool = False
    is_undone: bool = False

    @property
    def parts(self) -> list[Part]:
        return parts_in(self.section)

    @cached_property
    def tables(self) -> dict[str, ResultTable]:
        return tables_in(self.section)

    def first_page(self, name: str) -> TablePage:
        return page_of(name, self.tables[name], self.recording.folder)

    @property
    def message(self) -> str:
        """All that the user wrote for it."""
        turn = self.section.turn
        return "\n".join([turn.opening.message, *turn.steers])

    @property
    def is_question(self) -> bool:
        """Whether its message makes sense when it is sent again."""
        opening = self.section.turn.opening
        return not (opening.pick or opening.is_consent)

    @property
    def is_refused(self) -> bool:
        result = self.section.result
        return result.stop == "TaskFailure" and steps.is_only_refused(result.plan)

    @property
    def downloads(self) -> list[str]:
        """The names of the tables that it rests on, each once, the last first."""
        names: list[str] = []
        for step in reversed(basis_of(self.section.turn)):
            name = f"step-{step.node.key}"
            if name not in self.tables:
                name = f"items-{step.node.key}"
            if name in self.tables and all(self.tables[name] != self.tables[other] for other in names):
                names.append(name)
        return names

    @property
    def file_changes(self) -> list[str]:
        warnings = self.section.result.warnings
        return [text.removeprefix(FILES_CHANGED) for text in warnings if text.startswith(FILES_CHANGED)]

    @property
    def warnings(self) -> list[str]:
        """Without those that are said elsewhere in the answer."""
        return [text for text in self.section.result.warnings if not self._is_said_elsewhere(text)]

    def _is_said_elsewhere(self, warning: str) -> bool:
        if warning.startswith(FILES_CHANGED) or was_refused(warning):
            return True
        if self.file_changes and str(self.recording.folder) in warning:  # where the copies are that Undo brings back
            return True
        _, found, cause = warning.rpartition(") failed: ")
        return bool(found) and cause.removesuffix("...") in self.section.result.message

    @property
    def query(self) -> str:
        """The one that could be kept."""
        turn = self.section.turn
        if self.section.result.stop != "Completed" or len(self.downloads) != 1:
            return ""
        queries = [action.text for action in turn.actions if action.kind == "sql" and action.outcome]
        return queries[-1] if queries else ""

    @property
    def is_kept(self) -> bool:
        queries = {action.text.strip() for action in self.section.turn.actions if action.kind == "sql"}
        with contextlib.suppress(OrchestratorError, OSError):
            kept = folder_file.load(Path(self.recording.state.config.workspace)).questions
            return any(question.sql.strip() in queries for question in kept)
        return False

    def is_chart(self, name: str) -> bool:
        """A chart's colours can be turned for a dark page. A photograph's cannot."""
        with contextlib.suppress(OSError), open_regular(self.section.files[name]) as file:
            return b"Matplotlib" in file.read(_HEAD)
        return False

    def tidy(self, text: str) -> str:
        """The reader knows the session's files by their names."""
        folder = self.recording.folder
        return text.replace(f"{folder / 'files'}/", "").replace(f"{folder}/", "this session's ")
