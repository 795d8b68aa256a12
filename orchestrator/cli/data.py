"""`data`."""

import json
from argparse import Namespace
from pathlib import Path

from orchestrator import background
from orchestrator.cli.ui import drawing
from orchestrator.cli.ui.screen import Screen
from orchestrator.cli.ui.view import working
from orchestrator.data.profiling import catalogue_of
from orchestrator.sandbox.listing import scan
from orchestrator.session.api import absolute
from orchestrator.team.overrides import Overrides


def data(arguments: Namespace) -> int:
    _, workspace = Overrides(arguments.team, workspace=absolute(arguments.workspace or ".")).resolve(None)
    show_catalogue(Screen(as_json=arguments.json), workspace, absolute(arguments.sessions))
    return 0


def show_catalogue(screen: Screen, workspace: Path, sessions: Path) -> None:
    with working(screen) as report:
        catalogue = background.run(catalogue_of(scan(workspace, sessions), report)).to_dict()
    if screen.as_json:
        screen.answer(json.dumps(catalogue))
    elif any(catalogue.values()):
        screen.answer_with(drawing.catalogue(catalogue))
    else:
        screen.note(f"There is no table or document in {workspace}.")
