"""Bring a knowledge base into line with files and folders."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.core.events import Notice, Progress
from orchestrator.errors import UsageError, did_you_mean
from orchestrator.models.base import Report
from orchestrator.models.embeddings import Embedder
from orchestrator.sandbox.listing import is_private
from orchestrator.workers.knowledge.index import Index
from orchestrator.workers.knowledge.reading import SUFFIXES, Unreadable, passages_in

LARGEST_DOCUMENT = 200_000_000  # bytes


@dataclass(slots=True)
class Counts:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # why, by file


def documents_in(paths: Sequence[Path]) -> list[Path]:
    for path in paths:
        if not path.exists():
            nearby = (other.name for other in path.parent.glob("*"))
            raise UsageError(f"{path} does not exist.{did_you_mean(path.name, nearby) or ' Check the path.'}")
    return list(dict.fromkeys(file for path in paths for file in (_walk(path) if path.is_dir() else [path])))


def ingest(paths: Sequence[Path], index: Index, embedder: Embedder, report: Report) -> Counts:
    """Each document is stored as it is finished, so an interrupted run loses nothing."""
    files, known, counts = documents_in(paths), index.versions(), Counts()
    for done, file in enumerate(files):
        report(Progress("Ingesting", done, len(files)))
        source = str(file).encode(errors="replace").decode()
        try:
            data = _contents(file)
            version = hashlib.sha256(data).hexdigest()
            if known.get(source) == version:
                counts.unchanged += 1
                continue
            passages = passages_in(data, file.suffix.lower())
        except Unreadable as why:
            counts.skipped[source] = str(why)
            report(Notice(f"Skipped {file}: {why}.{' Its earlier text is kept.' * (source in known)}"))
            continue
        index.put(source, "", version, passages, embedder.embed([passage.text for passage in passages], report))
        counts.updated += source in known
        counts.added += source not in known
    report(Progress("Ingesting", 1, 1))

    present = {str(file).encode(errors="replace").decode() for file in files}
    for source in known.keys() - present:
        if any(Path(source).is_relative_to(path) for path in paths) and not os.path.lexists(source):
            index.remove(source)
            counts.removed += 1
    return counts


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        if "transcript.jsonl" in names or "pyvenv.cfg" in names:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not is_private(name))
        yield from (
            Path(parent, name) for name in sorted(names) if name.lower().endswith(SUFFIXES) and not is_private(name)
        )


def _contents(file: Path) -> bytes:
    if file.suffix.lower() not in SUFFIXES:
        raise Unreadable(f"only {', '.join(SUFFIXES)} files are read")
    try:
        if not file.is_file() or file.stat().st_size > LARGEST_DOCUMENT:
            raise Unreadable(f"it is not a file of at most {LARGEST_DOCUMENT:,} bytes")
        return file.read_bytes()
    except OSError as error:
        raise Unreadable(error.strerror or "it cannot be opened") from None
