"""What a user should know before asking: the models, what confines code, and the databases."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from orchestrator.core.events import Progress
from orchestrator.data import folder_file
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.profiling import catalogue_of
from orchestrator.engine.worker import Worker
from orchestrator.errors import TeamError
from orchestrator.plugin.data import Data
from orchestrator.plugin.sandbox import WORKSPACE, Sandbox
from orchestrator.sandbox.listing import Listing
from orchestrator.sandbox.policy import LABELS
from orchestrator.sandbox.probe import why_none
from orchestrator.team.composed import everyone
from orchestrator.team.team import Team


def describe(
    team: Team, roles: Iterable[str], workers: Iterable[Worker], approves_all: bool
) -> Iterator[tuple[str, str]]:
    for model in _models(team, roles):
        yield "Model", model

    sandboxes = _sandboxes_of(workers)
    for kind in dict.fromkeys(box.kind for _, box in sandboxes):
        if kind in LABELS:
            yield "Sandbox", LABELS[kind]
        else:
            unconfined = [worker for worker, box in sandboxes if box.kind == kind]
            yield "Sandbox", _without_sandbox(unconfined, approves_all)
    for worker, box in sandboxes:
        grants = _grants(box)
        if grants:
            yield "Granted", f"{grants}, to {worker.name}"


def _models(team: Team, roles: Iterable[str]) -> list[str]:
    """Where there are several, each is given with its roles."""
    roles_of: dict[str, list[str]] = {}
    for role in roles:
        roles_of.setdefault(team.spec_of(role).label, []).append(role)
    if len(roles_of) == 1:
        return list(roles_of)
    return [f"{label}, for {', '.join(names)}" for label, names in roles_of.items()]


def _sandboxes_of(workers: Iterable[Worker]) -> list[tuple[Worker, Sandbox]]:
    sandboxes = []
    for worker in everyone(workers):
        box = getattr(worker, "sandbox", None)
        if isinstance(box, Sandbox):
            sandboxes.append((worker, box))
    return sandboxes


def _without_sandbox(workers: list[Worker], approves_all: bool) -> str:
    if not approves_all and all(worker.approve for worker in workers):
        text = "none: code runs with your rights, after you approve it"
    else:
        text = "none: code runs with your rights, without asking"
    was_chosen = all(worker.options.get("sandbox") == "none" for worker in workers)
    if was_chosen:
        return text
    return f"{text}. {why_none()}"


def _grants(box: Sandbox) -> str:
    grants = list(box.writable)
    if box.network:
        grants.insert(0, "the network")
    return ", ".join(grants).replace(WORKSPACE, "the workspace")


async def with_databases(
    catalogue: Catalogue, workers: Iterable[Worker], listing: Listing, report: Callable[[Progress], None]
) -> Catalogue:
    for worker in workers:
        data = getattr(worker, "data", None)
        if isinstance(data, Data) and not catalogue.databases.keys() >= set(data.database_names):
            catalogue = replace(catalogue, databases={**catalogue.databases, **await data.databases(listing, report)})
    return catalogue


async def check_folder_file(listing: Listing, workers: Iterable[Worker], report: Callable[[Progress], None]) -> None:
    """Raises TeamError for its joins, and its tables that no file has. The listing has checked the rest."""
    file = await asyncio.to_thread(folder_file.load, listing.root)
    if not file.joins and all(rule.places for rule in listing.tables):
        return
    paths = [path for rule in listing.tables for path, _ in rule.places]
    catalogue = await with_databases(await catalogue_of(listing, report, named=paths), workers, listing, report)
    try:
        catalogue.check()
    except TeamError:  # the name may be in a large file that is not read yet
        replace(await catalogue_of(listing, report), databases=catalogue.databases).check()
