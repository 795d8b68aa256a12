"""What a turn starts from: the date, the files and their catalogue, as far as they have changed."""

import asyncio
import datetime
import platform
from dataclasses import replace

from orchestrator.core.events import TurnStarted
from orchestrator.core.mentions import files_named, paths_in
from orchestrator.core.named_results import files_written
from orchestrator.core.plan import PLANNER
from orchestrator.data.made import Made, with_made
from orchestrator.data.notes import notes_in
from orchestrator.data.profiling import catalogue_of
from orchestrator.data.tables import is_table
from orchestrator.data.views import overview
from orchestrator.data.workspace import listing_of
from orchestrator.engine.executor import Executor
from orchestrator.engine.planner.picks import with_picks
from orchestrator.models.calls import window_of
from orchestrator.sandbox.listing import is_outside
from orchestrator.session.setup import check_folder_file, with_databases
from orchestrator.transcript.partials import sweep

MOST_FILES_LISTED = 100
CATALOGUE_ROOM = 12_000  # characters of the Planner's prompt, at most


async def opening_of(executor: Executor, message: str, *, at_planner: bool, with_skills: bool) -> TurnStarted:
    state, folders, picker, show = executor.state, executor.folders, executor.picker(), executor.recorder.show
    await asyncio.to_thread(sweep)
    listing = await listing_of(folders)
    if state.caller is None:
        await check_folder_file(listing, executor.workers.values(), show)
    files = listing.files()
    opening = TurnStarted(
        message=message,
        date=f"{datetime.date.today():%A %Y-%m-%d}",
        system=platform.system(),
        files=tuple(files[:MOST_FILES_LISTED]),
        more_files=max(0, len(files) - MOST_FILES_LISTED),
        skills=await asyncio.to_thread(executor.library.relevant_to, message, picker) if with_skills else (),
        notes=notes_in(listing),
        tables=tuple(rule for rule in listing.tables if rule.bears_on_reading),
        outside=tuple(name for name in paths_in(message) if is_outside(name, folders.workspace)),
    )
    if at_planner:
        catalogue = await catalogue_of(listing, show, named=[*filter(is_table, files_named(message, files))])
        catalogue = await with_databases(catalogue, executor.workers.values(), listing, show)
        spec = executor.config.spec_of(PLANNER)
        made = Made(files_written(state.turns), offers_all_files=not spec.model_profile.needs_short_prompts)
        catalogue = await with_made(catalogue, listing, folders, made, message)
        window = window_of(state, spec, PLANNER)
        shown = await asyncio.to_thread(overview, catalogue, message, min(window // 3, CATALOGUE_ROOM), picker)
        opening = replace(opening, catalogue=shown)
        opening = await asyncio.to_thread(with_picks, opening, files, state.rules.cards, window, picker)
    if state.turns and state.turn.catalogue == opening.catalogue:
        opening = replace(opening, catalogue=None)
    if state.turns and (state.turn.files, state.turn.opening.more_files) == (opening.files, opening.more_files):
        opening = replace(opening, files=None)
    return opening
