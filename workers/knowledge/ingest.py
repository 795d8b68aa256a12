"""Bring a knowledge base into line with files and folders."""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.plugin import Embedder, Unreadable
from orchestrator.workers.knowledge.index import Index
from orchestrator.workers.knowledge.reading import READER, passages_in

LARGEST_DOCUMENT = 200_000_000  # bytes


@dataclass(slots=True)
class Counts:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # why, by file


def ingest(
    files: Iterable[Path], roots: Sequence[Path], index: Index, embedder: Embedder, notify: Callable[[str], None]
) -> Counts:
    """Each document is stored as it is finished, so an interrupted run loses nothing.

    A document that was under one of `roots` and is gone is removed.
    """
    known, counts = index.versions(), Counts()
    missing = set(known)
    for file in files:
        source = str(file).encode(errors="replace").decode()
        missing.discard(source)
        try:
            data = _contents(file)
            version = f"{READER} {hashlib.sha256(data).hexdigest()}"
            if known.get(source) == version:
                counts.unchanged += 1
                continue
            passages = passages_in(data, file.suffix.lower())
        except Unreadable as why:
            counts.skipped[source] = str(why)
            notify(f"Skipped {file}: {why}.{' Its earlier text is kept.' if source in known else ''}")
            continue
        index.put(source, "", version, passages, embedder.embed([passage.text for passage in passages]))
        counts.updated += source in known
        counts.added += source not in known

    for source in missing:
        if any(Path(source).is_relative_to(root) for root in roots) and not os.path.lexists(source):
            index.remove(source)
            counts.removed += 1
    return counts


def _contents(file: Path) -> bytes:
    try:
        if not file.is_file() or file.stat().st_size > LARGEST_DOCUMENT:
            raise Unreadable(f"it is not a file of at most {LARGEST_DOCUMENT:,} bytes")
        return file.read_bytes()
    except OSError as error:
        raise Unreadable(error.strerror or "it cannot be opened") from None
