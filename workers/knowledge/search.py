"""Find passages by their words and by their meaning, and fuse the two."""

import math
import re
import sqlite3
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from orchestrator.workers.knowledge.index import Index

if TYPE_CHECKING:
    from numpy.typing import NDArray

CANDIDATES = 200  # from each method
MOST_TERMS = 32
MOST_POSTINGS = 15_000  # BM25 scores every passage that holds a term, so the commonest terms give way
FEEDBACK = 3  # the best passages pull the query's vector towards their own
WORDS_WEIGHT = 0.3
REPEAT_PENALTY = 0.9  # for each better passage from the same page

_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")  # Thai, Lao, kana and Chinese characters


@dataclass(frozen=True, slots=True)
class Hit:
    source: str
    text: str
    score: float
    page: int | None
    passage: int
    title: str
    similarity: float  # the cosine between the passage and the query


def search(index: Index, query: str, vector: "NDArray[Any]", count: int) -> list[Hit]:
    import numpy as np

    with index.connection() as database:
        database.execute("begin")
        if not vector.any() and (stored := database.execute("select length(vector) / 4 from vectors").fetchone()):
            vector = np.zeros(stored[0], np.float32)  # with no embedder, the words alone decide
        index.check_width(database, len(vector))
        changes = database.execute("select value from meta where name = 'changes'").fetchone()[0]
        ids, vectors = _loaded(database, str(index.path), changes, len(vector))
        if not len(ids):
            return []
        depth = min(max(CANDIDATES, count * 2), len(ids))
        by_words = np.zeros(len(ids), dtype=np.float32)
        if matches := _word_matches(database, query, depth):
            found, strengths = map(np.array, zip(*matches, strict=True))
            by_words[np.searchsorted(ids, found)] = strengths / strengths.max()
        similarity = vectors @ vector
        pool = np.union1d(np.argpartition(-similarity, depth - 1)[:depth], np.flatnonzero(by_words))

        def fused(by_meaning: Any) -> Any:
            return WORDS_WEIGHT * by_words[pool] + (1 - WORDS_WEIGHT) * by_meaning.clip(0) / max(by_meaning.max(), 1e-6)

        scores = fused(similarity[pool])
        if len(ids) > CANDIDATES and vector.any():  # among few passages, the runners-up say nothing about the topic
            best = pool[np.argsort(-scores)[:FEEDBACK]]
            scores = fused(vectors[pool] @ (vector + vectors[best].mean(axis=0)))

        hits: dict[str, Hit] = {}  # by text, so that a copied file does not fill the list
        repeats: Counter[tuple[str, int | None]] = Counter()
        for rank in np.argsort(-scores)[: count * 3 + 10]:
            passage = int(ids[pool[rank]])
            source, title, page, text = database.execute(
                "select source, title, page, text from passages join documents on documents.id = document "
                "where passages.id = ?",
                (passage,),
            ).fetchone()
            score = round(float(scores[rank]) * REPEAT_PENALTY ** repeats[source, page], 4)
            repeats[source, page] += 1
            hits.setdefault(
                text, Hit(source, text, score, page, passage, title, round(float(similarity[pool[rank]]), 4))
            )
    return sorted(hits.values(), key=lambda hit: -hit.score)[:count]


def _word_matches(database: sqlite3.Connection, query: str, depth: int) -> list[tuple[int, float]]:
    words = list(dict.fromkeys(re.findall(r"\w+", query.casefold())))
    counting = "select count(*) from (select 1 from words where words match ? limit ?)"
    spread = {
        word: database.execute(counting, (f'"{word}"', MOST_POSTINGS + 1)).fetchone()[0] for word in words[:MOST_TERMS]
    }
    chosen, postings = [], 0
    for word in sorted(spread, key=spread.__getitem__):
        postings += spread[word]
        if postings <= MOST_POSTINGS:
            chosen.append(f'"{word}"')
    ranking = "select rowid, -bm25(words) from words where words match ? order by bm25(words) limit ?"
    strengths: Counter[int] = Counter()
    strengths.update(dict(database.execute(ranking, (" OR ".join(chosen), depth))) if chosen else {})
    strengths.update(_pair_matches(database, query))
    return [(passage, float(strength)) for passage, strength in strengths.most_common(depth)]


def _pair_matches(database: sqlite3.Connection, query: str) -> dict[int, Any]:
    """The index takes a run of text with no spaces for one word, so such text is matched by pairs of characters."""
    pairs = [run[start : start + 2] for run in _UNSPACED.findall(query) for start in range(max(1, len(run) - 1))]
    strengths: dict[int, Any] = defaultdict(float)
    total = database.execute("select count(*) from passages").fetchone()[0] if pairs else 0
    for pair in list(dict.fromkeys(pairs))[:MOST_TERMS]:
        holders = database.execute(
            "select id from passages where instr(text, ?) limit ?", (pair, MOST_POSTINGS)
        ).fetchall()
        for (passage,) in holders:
            strengths[passage] += math.log(1 + total / len(holders))
    return strengths


@lru_cache(maxsize=2)
def _slot(path: str) -> dict[int, tuple[Any, Any]]:
    return {}


def _loaded(database: sqlite3.Connection, path: str, changes: int, width: int) -> tuple[Any, Any]:
    """The passages' ids in order, and their vectors, kept in memory until the file changes."""
    import numpy as np

    slot = _slot(path)
    if (loaded := slot.get(changes)) is None:
        slot.clear()
        ids, data = [], bytearray()
        for passage, vector in database.execute("select id, vector from vectors order by id"):
            ids.append(passage)
            data += vector
        loaded = slot[changes] = np.array(ids), np.frombuffer(data, "<f4").reshape(-1, width)
    return loaded
