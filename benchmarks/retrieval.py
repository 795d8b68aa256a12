"""Usage: retrieval.py FOLDER [--rerank], where FOLDER holds Cranfield as documents.jsonl and queries.jsonl.

It runs the `orchestrator` on your PATH. --rerank also scores the top 20 with a cross-encoder: run the script for that
in an environment of its own with sentence-transformers, which needs an older `tokenizers` than Orchestrator does.
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

COMMAND = ["orchestrator"]


def ndcg(queries: list[Any], rankings: list[list[Any]]) -> float:
    total = 0.0
    for query, hits in zip(queries, rankings, strict=True):
        found = list(dict.fromkeys(Path(hit["source"]).stem for hit in hits))[:10]
        gains = [1 / math.log2(rank + 2) for rank in range(10)]
        reached = sum(gain for gain, id in zip(gains, found, strict=False) if id in query["relevant"])
        total += reached / sum(gains[: len(query["relevant"])])
    return total / len(queries)


def main(folder: Path) -> None:
    documents, queries = (
        [json.loads(line) for line in (folder / name).open()] for name in ("documents.jsonl", "queries.jsonl")
    )
    with tempfile.TemporaryDirectory() as scratch:
        for document in documents:
            Path(scratch, f"{document['id']}.txt").write_text(document["text"])
        subprocess.run([*COMMAND, "ingest", "."], cwd=scratch, check=True)
        lines = "".join(f"{query['query']}\n" for query in queries)
        printed = subprocess.check_output(
            [*COMMAND, "search", "-", "-k", "20", "--json"], cwd=scratch, input=lines, text=True
        )
    rankings = [json.loads(line) for line in printed.splitlines()]
    print(f"nDCG@10 over {len(queries)} queries: {ndcg(queries, rankings):.3f}", flush=True)

    if "--rerank" in sys.argv:
        from sentence_transformers import CrossEncoder

        model = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2")
        reranked = [
            [hits[row["corpus_id"]] for row in model.rank(query["query"], [hit["text"] for hit in hits], batch_size=4)]
            for query, hits in zip(queries, rankings, strict=True)
        ]
        print(f"reranked: {ndcg(queries, reranked):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
