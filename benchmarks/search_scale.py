"""Time and memory of a search over 100,000 synthetic passages, whose words follow Zipf's law."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from orchestrator.models.embeddings import Embedder
from orchestrator.workers.knowledge.index import Index
from orchestrator.workers.knowledge.reading import Passage
from orchestrator.workers.knowledge.search import search

PASSAGES, VOCABULARY = 100_000, 30_000
chance = np.random.default_rng(0)
weights = 1 / np.arange(1, VOCABULARY + 1)


def texts(count: int, length: int) -> list[str]:
    rows = chance.choice(VOCABULARY, (count, length), p=weights / weights.sum())
    return [" ".join(f"w{word}" for word in row) for row in rows.tolist()]


def build(path: Path) -> None:
    index = Index(path, Embedder(None, print).name, create=True)
    for document in range(PASSAGES // 5000):
        vectors = chance.standard_normal((5000, 384), dtype=np.float32) / np.float32(384**0.5)
        index.put(str(document), "", "", [Passage(text) for text in texts(5000, 120)], vectors)


def measure(path: Path) -> None:
    embedder = Embedder(None, print)
    embedder.embed(["load the model"])
    index, times = Index(path, embedder.name), []
    for query in texts(101, 8):
        started = time.perf_counter()
        search(index, query, embedder.embed([query])[0], 10)
        times.append((time.perf_counter() - started) * 1000)
    first, *rest = times
    print(
        f"first (loads the vectors): {first:.0f} ms; then median {np.median(rest):.0f} ms, slowest {max(rest):.0f} ms"
    )
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            build(Path(scratch, "kb.sqlite"))
            subprocess.run([sys.executable, __file__, Path(scratch, "kb.sqlite")], check=True)
