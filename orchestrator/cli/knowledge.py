"""`ingest` and `search`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from orchestrator import background
from orchestrator.cli.ui.screen import Screen
from orchestrator.cli.ui.view import working
from orchestrator.core.events import Notice, Progress
from orchestrator.data.documents import documents_in, why_secret
from orchestrator.data.package import kept_from_models
from orchestrator.data.workspace import listing_of
from orchestrator.errors import UsageError
from orchestrator.models.embeddings import Embedder
from orchestrator.sandbox.folders import Folders
from orchestrator.sandbox.listing import FOLDER_FILE
from orchestrator.session.api import absolute
from orchestrator.team.loading import load_team
from orchestrator.text import one_line
from orchestrator.workers.knowledge import ingest as ingesting
from orchestrator.workers.knowledge import search as searching
from orchestrator.workers.knowledge.index import Index


async def _kept_back(files: list[Path]) -> dict[str, str]:
    """Those that the ORCHESTRATOR.yaml of a folder above them keeps from models, each with why."""
    kept_back: dict[str, str] = {}
    for folder in {folder for file in files for folder in file.resolve().parents}:
        if (folder / FOLDER_FILE).exists():
            listing = await listing_of(Folders(folder, folder / "sessions", folder / "sessions"))
            kept_back |= kept_from_models(listing, map(str, files))
    return kept_back


def ingest(arguments: Namespace) -> int:
    screen, paths = Screen(), [absolute(path) for path in arguments.paths]
    team, files = load_team(arguments.team), documents_in(paths)
    if not files:
        screen.note("There is no document there: no PDF, Word, PowerPoint, OpenDocument, HTML or text file.", "yellow")
    secret = background.run(_kept_back(files))
    for name, reason in secret.items():
        screen.note(f"Skipped {name}: {reason}.", "yellow")
    for file in files:
        why = why_secret(file, team.file.unhide)
        if why and str(file) not in secret:
            secret[str(file)] = why
            screen.note(f"Skipped {file}: {why}.", "yellow")
    files = [file for file in files if str(file) not in secret]
    with working(screen) as report:

        def with_progress() -> Iterator[Path]:
            for done, file in enumerate(files):
                report(Progress("Ingesting", done, len(files)))
                yield file
            report(Progress("Ingesting", 1, 1))

        embedder = Embedder(team.embeddings, report).if_available()
        index = Index(absolute(arguments.index), embedder.name, create=True)
        counts = ingesting.ingest(with_progress(), paths, index, embedder, lambda text: report(Notice(text)))
        for source in secret.keys() & index.versions().keys():
            index.remove(source)
            counts.removed += 1
    counts.skipped |= secret
    totals = asdict(counts) | {"skipped": len(counts.skipped)}
    screen.answer(
        json.dumps(asdict(counts)) if arguments.json else ", ".join(f"{n:,} {what}" for what, n in totals.items())
    )
    return 0


def search(arguments: Namespace) -> int:
    if arguments.k < 1:
        raise UsageError("-k is the number of passages to show. Give 1 or more.")
    screen = Screen()

    def report(signal: Notice | Progress) -> None:
        if isinstance(signal, Notice):
            screen.note(signal.text)

    embedder = Embedder(load_team(arguments.team).embeddings, report).if_available()
    index = Index(absolute(arguments.index), embedder.name)
    for query in map(str.strip, sys.stdin if arguments.query == "-" else [arguments.query]):
        hits = searching.search(index, query, embedder.embed([query])[0], arguments.k) if query else []
        if arguments.json:
            fields = ("source", "text", "score", "page", "passage")
            screen.answer(json.dumps([{name: getattr(hit, name) for name in fields} for hit in hits]))
            continue
        for hit in hits:
            page = f", page {hit.page}" if hit.page else ""
            screen.answer(
                f"{hit.score:.2f}  {hit.source}{page}, passage {hit.passage}\n      {one_line(hit.text, 300)}"
            )
        if not hits:
            screen.note("Nothing was found.")
    return 0
