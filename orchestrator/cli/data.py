"""`data` and `remember`."""

import json
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from orchestrator import background
from orchestrator.cli.ui import drawing
from orchestrator.cli.ui.screen import Screen
from orchestrator.cli.ui.view import working
from orchestrator.core.events import Progress
from orchestrator.data import notes
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.profiling import catalogue_of
from orchestrator.data.workspace import listing_of
from orchestrator.plugin.data import Data
from orchestrator.sandbox.folders import Folders, url_envs_in
from orchestrator.session.api import absolute
from orchestrator.team.overrides import Overrides
from orchestrator.team.team import Team


def data(arguments: Namespace) -> int:
    team, workspace = Overrides(arguments.team, workspace=absolute(arguments.workspace or ".")).resolve(None)
    show_catalogue(Screen(as_json=arguments.json), team, workspace, absolute(arguments.sessions))
    return 0


def remember(arguments: Namespace) -> int:
    _, workspace = Overrides(workspace=absolute(arguments.workspace or ".")).resolve(None)
    add_note(Screen(), workspace, arguments.text)
    return 0


def add_note(screen: Screen, workspace: Path, text: str) -> None:
    screen.note(f"Noted in {notes.remember(workspace, text)}.")


def show_catalogue(screen: Screen, team: Team, workspace: Path, sessions: Path) -> None:
    databases = {name: entry.model_dump() for name, entry in team.file.databases.items()}
    for name, entry in team.file.workers.items():
        if "databases" in entry.options:
            databases |= team.make_worker(name).options["databases"]
    data = Data({"databases": databases})

    async def read(report: Callable[[Progress], None]) -> Catalogue:
        folders = Folders(workspace, sessions, sessions, tuple(team.file.unhide), databases=url_envs_in(databases))
        listing = await listing_of(folders)
        try:
            catalogue = replace(await catalogue_of(listing, report), databases=await data.databases(listing, report))
            catalogue.check()
            return catalogue
        finally:
            await data.close()

    with working(screen) as report:
        catalogue = background.run(read(report)).to_dict()
    if screen.as_json:
        screen.answer(json.dumps(catalogue))
    elif any(catalogue.values()):
        screen.answer_with(drawing.catalogue(catalogue))
    else:
        screen.note(f"There is no table or document in {workspace}.")
