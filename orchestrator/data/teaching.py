"""Try a lesson before it is offered, and write it down once the user has agreed."""

import asyncio
from dataclasses import replace
from functools import partial
from pathlib import Path

from orchestrator.core.events import Lesson, Outcome
from orchestrator.core.json_schema import check_json
from orchestrator.core.lessons import options_of
from orchestrator.data import folder_file, notes
from orchestrator.data.folder_file.loading import READ_OPTIONS
from orchestrator.data.service import Asker, QueryService
from orchestrator.errors import BadReply, StepError, StorageError


async def tried(service: QueryService, asker: Asker, lesson: Lesson, timeout: float) -> Outcome:
    """An outcome that offers the lesson, or whose error says why it will not do. Nothing is written."""
    try:
        return await _offer(service, asker, lesson, timeout)
    except (StepError, BadReply) as error:
        return Outcome(error=str(error))


async def _offer(service: QueryService, asker: Asker, lesson: Lesson, timeout: float) -> Outcome:
    from orchestrator.data.sql import lessons
    from orchestrator.data.sql.short.names import Names

    catalogue = await service.catalogue(asker, lesson.table)
    table = lessons.table_meant(lesson, catalogue)
    if lesson.kind == "read":
        check_json(options_of(lesson), READ_OPTIONS)
        folders = replace(asker.folders, read=(*asker.folders.read, lessons.file_reading(lesson, table)))
        return lessons.reading_offer(
            lesson, table, await service.catalogue(replace(asker, folders=folders), table.source)
        )

    file = await asyncio.to_thread(folder_file.load, asker.folders.workspace)
    entry = file.table(table.name) or folder_file.TableEntry(table.name)
    run = partial(service.query, asker, rows=1, timeout=timeout, is_final=False)
    offer = lessons.column_offer if lesson.kind == "column" else lessons.filter_offer
    return await offer(lesson, table, entry, Names(catalogue), run)


def save(workspace: Path, lesson: Lesson) -> Path:
    """It blocks. Raises OrchestratorError, and then has changed nothing."""
    if lesson.kind == "read":
        return folder_file.set_read(workspace, lesson.table, options_of(lesson))
    if lesson.kind == "filter":
        return folder_file.set_table(workspace, lesson.table, where=lesson.value)
    if lesson.kind == "column":
        return folder_file.set_column(
            workspace, lesson.table, lesson.name, sql=lesson.value, description=lesson.description
        )
    try:
        return notes.remember(workspace, lesson.value)
    except OSError as error:
        raise StorageError(f"Cannot write {workspace / notes.NOTES}: {error.strerror}. Nothing was changed.") from None
