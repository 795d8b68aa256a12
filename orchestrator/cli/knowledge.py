"""`ingest` and `search`."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict

from orchestrator.cli.ui.screen import Screen
from orchestrator.cli.ui.view import working
from orchestrator.errors import UsageError
from orchestrator.models.embeddings import embedder_for
from orchestrator.session.api import absolute
from orchestrator.team.team import load_team
from orchestrator.text import one_line
from orchestrator.workers.knowledge import ingest as ingesting
from orchestrator.workers.knowledge import search as searching
from orchestrator.workers.knowledge.index import Index


def ingest(arguments: Namespace) -> int:
    screen, paths = Screen(), [absolute(path) for path in arguments.paths]
    embedder = embedder_for(load_team(arguments.team).data)
    if not ingesting.documents_in(paths):
        screen.note("There is no PDF, Markdown, text, HTML or DOCX file there.", "yellow")
    with working(screen) as report:
        counts = ingesting.ingest(paths, Index(absolute(arguments.index), embedder.name, create=True), embedder, report)
    totals = asdict(counts) | {"skipped": len(counts.skipped)}
    screen.answer(
        json.dumps(asdict(counts)) if arguments.json else ", ".join(f"{n:,} {what}" for what, n in totals.items())
    )
    return 0


def search(arguments: Namespace) -> int:
    if arguments.k < 1:
        raise UsageError("-k is the number of passages to show. Give 1 or more.")
    screen, embedder = Screen(), embedder_for(load_team(arguments.team).data)
    index = Index(absolute(arguments.index), embedder.name)

    def report(signal: object) -> None:
        if text := getattr(signal, "text", ""):
            screen.note(text)

    for query in map(str.strip, sys.stdin if arguments.query == "-" else [arguments.query]):
        hits = searching.search(index, query, embedder.embed([query], report)[0], arguments.k) if query else []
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
