"""What a user should know before asking: the models, what confines code, and the databases."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from orchestrator.core.events import Progress
from orchestrator.data.catalogue import Catalogue
from orchestrator.engine.worker import Worker
from orchestrator.plugin.data import Data
from orchestrator.plugin.sandbox import WORKSPACE, Sandbox
from orchestrator.sandbox.listing import Listing
from orchestrator.sandbox.policy import LABELS
from orchestrator.sandbox.probe import why_none
from orchestrator.team.team import Team


def describe(
    team: Team, roles: Iterable[str], workers: Iterable[Worker], approves_all: bool
) -> Iterator[tuple[str, str]]:
    models: dict[str, list[str]] = {}
    for role in roles:
        models.setdefault(team.spec_of(role).label, []).append(role)
    for label, names in models.items():
        yield "Model", label if len(models) == 1 else f"{label}, for {', '.join(names)}"

    sandboxes = [(worker, box) for worker in workers if isinstance(box := getattr(worker, "sandbox", None), Sandbox)]
    for kind in dict.fromkeys(box.kind for _, box in sandboxes):
        asks = not approves_all and all(worker.approve for worker, box in sandboxes if box.kind == kind)
        unconfined = f"none: code runs with your rights, {'after you approve it' if asks else 'without asking'}"
        if any(box.kind == "none" != worker.options.get("sandbox") for worker, box in sandboxes):
            unconfined += f". {why_none()}"
        yield "Sandbox", LABELS.get(kind, unconfined)
    for worker, box in sandboxes:
        if grants := ["the network", *box.writable] if box.network else box.writable:
            yield "Granted", f"{', '.join(grants).replace(WORKSPACE, 'the workspace')}, to {worker.name}"


async def with_databases(
    catalogue: Catalogue, workers: Iterable[Worker], listing: Listing, report: Callable[[Progress], None]
) -> Catalogue:
    for worker in workers:
        if isinstance(data := getattr(worker, "data", None), Data):
            catalogue = replace(catalogue, databases={**catalogue.databases, **await data.databases(listing, report)})
    return catalogue
