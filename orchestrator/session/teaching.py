"""The endings of the turns in which the user agrees to have something written down."""

from dataclasses import replace
from pathlib import Path

from orchestrator.core.events import FileReading, Lesson, TurnEnded
from orchestrator.core.lessons import as_written
from orchestrator.data import folder_file
from orchestrator.data.teaching import save
from orchestrator.errors import OrchestratorError
from orchestrator.sandbox.folders import Folders


async def answered(folders: Folders, lesson: Lesson, *, agrees: bool) -> TurnEnded:
    if not agrees:
        return TurnEnded("Completed", "Nothing was saved.", forced=True)
    try:
        file = await save(folders, lesson)
    except OrchestratorError as error:
        message = f"It was not saved. {error}\n\n{as_written(lesson)}\n\nOnce that is mended, reply yes to try again."
        return TurnEnded("TaskFailure", message, forced=True, lesson=lesson)
    return TurnEnded("Completed", f"Saved in {file.name}. It holds from now on.", forced=True, saved=True)


def remembering(workspace: Path, reading: FileReading, ending: TurnEnded) -> TurnEnded:
    """A reading that the file does not take still holds for the session."""
    if ending.stop != "Completed" or not reading.table:  # it was offered before picks were written down
        return ending
    try:
        folder_file.set_read(workspace, reading.table, reading.options)
    except OrchestratorError as error:
        warning = f"This reading holds for this session only, as {folder_file.NAME} did not take it. {error}"
        return replace(ending, warnings=(*ending.warnings, warning))
    return replace(ending, saved=True)
