"""Try a lesson before it is offered, and write it down once the user has agreed."""

import asyncio
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

from orchestrator.core.events import Lesson, Outcome
from orchestrator.core.json_schema import check_json
from orchestrator.core.lessons import options_of
from orchestrator.data import folder_file, notes
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.folder_file import ColumnEntry, FolderFile, TableEntry
from orchestrator.data.folder_file.entries import folded
from orchestrator.data.folder_file.loading import READ_OPTIONS
from orchestrator.data.profiling import catalogue_of
from orchestrator.data.service import Asker, QueryService
from orchestrator.data.workspace import listing_under
from orchestrator.errors import BadReply, StepError, StorageError, TeamError
from orchestrator.sandbox.folders import Folders
from orchestrator.sandbox.listing import Listing


async def tried(service: QueryService, asker: Asker, lesson: Lesson, timeout: float) -> Outcome:
    """An outcome that offers the lesson, or whose error says why it will not do. Nothing is written."""
    try:
        catalogue = await service.catalogue(asker, lesson.table)
        if lesson.kind == "read":
            return await _reading_offer(asker, lesson, catalogue)
        return await _sql_offer(service, asker, lesson, catalogue, timeout)
    except (StepError, BadReply) as error:
        return Outcome(error=str(error))
    except TeamError as error:
        return Outcome(error=f"The file would then have a mistake. {error}")


async def save(folders: Folders, lesson: Lesson) -> Path:
    """Raises OrchestratorError, and then has changed nothing."""
    if lesson.kind != "note":
        await _listing_with(folders, lesson)  # the folder may have changed since the offer
    return await asyncio.to_thread(_write, folders.workspace, lesson)


async def _sql_offer(
    service: QueryService, asker: Asker, lesson: Lesson, catalogue: Catalogue, timeout: float
) -> Outcome:
    from orchestrator.data.sql import lessons
    from orchestrator.data.sql.short.names import Names

    table = lessons.table_meant(lesson, catalogue)
    file = await asyncio.to_thread(folder_file.load, asker.folders.workspace)
    entry = file.table(table.name) or TableEntry(table.name)
    run = partial(service.query, asker, rows=1, timeout=timeout, is_final=False)
    offer = lessons.column_offer if lesson.kind == "column" else lessons.filter_offer
    outcome = await offer(lesson, table, entry, Names(catalogue), run)
    await _listing_with(asker.folders, outcome.lesson or lesson)
    return outcome


async def _reading_offer(asker: Asker, lesson: Lesson, catalogue: Catalogue) -> Outcome:
    from orchestrator.data.sql import lessons
    from orchestrator.data.sql.short.names import plain

    check_json(options_of(lesson), READ_OPTIONS)
    profile = catalogue.profiles.get(lesson.table)
    if profile and not profile["tables"]:  # a file that cannot be read until it has the option
        lesson = replace(lesson, table=plain(PurePosixPath(lesson.table).stem))
    else:
        lesson = replace(lesson, table=lessons.table_meant(lesson, catalogue).name)
    listing = await _listing_with(asker.folders, lesson)
    paths: list[str] = []
    for rule in listing.tables:
        paths += [path for path, _ in rule.places]
    read_so = await catalogue_of(listing, asker.report, named=paths)
    return lessons.reading_offer(lesson, replace(read_so, databases=catalogue.databases))


async def _listing_with(folders: Folders, lesson: Lesson) -> Listing:
    """The workspace as it would be. Raises TeamError if ORCHESTRATOR.yaml would then stop every turn."""
    file = await asyncio.to_thread(folder_file.load, folders.workspace)
    return await listing_under(folders, _with(file, lesson))


def _with(file: FolderFile, lesson: Lesson) -> FolderFile:
    entry = file.table(lesson.table) or TableEntry(lesson.table)
    others = [other for other in file.tables if other is not entry]
    if lesson.kind == "read":
        entry = replace(entry, read={**entry.read, **options_of(lesson)})
    elif lesson.kind == "filter":
        entry = replace(entry, where=lesson.value)
    else:
        columns = [column for column in entry.columns if folded(column.name) != folded(lesson.name)]
        entry = replace(entry, columns=(*columns, ColumnEntry(lesson.name, sql=lesson.value)))
    return replace(file, tables=(*others, entry))


def _write(workspace: Path, lesson: Lesson) -> Path:
    if lesson.kind == "read":
        return folder_file.set_read(workspace, lesson.table, options_of(lesson))
    if lesson.kind == "filter":
        return folder_file.set_filter(workspace, lesson.table, lesson.value)
    if lesson.kind == "column":
        return folder_file.set_column(
            workspace, lesson.table, lesson.name, sql=lesson.value, description=lesson.description
        )
    try:
        return notes.remember(workspace, lesson.value)
    except OSError as error:
        raise StorageError(f"Cannot write {workspace / notes.NOTES}: {error.strerror}. Nothing was changed.") from None
