"""A worker that adds arXiv's papers on a topic to a knowledge base."""

import asyncio
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.plugin import Outcome, StepContext, Unreadable, Worker, counted
from orchestrator.workers.knowledge import arxiv_client as arxiv
from orchestrator.workers.knowledge.index import Index
from orchestrator.workers.knowledge.reading import Passage, passages_in, split

_PDF_MARK = " with PDFs"  # what a task ends in, exactly, to ask for full texts
_storing = threading.Lock()  # forks can find the same paper, and the later version must win


class ArxivWorker(Worker):
    description = (
        "Adds arXiv papers to the knowledge base. Its task is just the topic, followed by 'with PDFs' for full texts."
    )
    options_schema: ClassVar[dict[str, Any]] = {
        "index": {"type": "string"},
        "base_url": {"type": "string", "pattern": "^https?://"},
        "max_results": {"type": "integer", "minimum": 1, "maximum": 30_000},
        "pdfs": {"type": "boolean"},
        "interval": {"type": "number", "minimum": 0},
    }
    required_options = ("index",)
    single_call = True
    repeatable = True
    uses_model = False
    is_portable = False  # its index is a file here

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        self._path = folder / Path(os.path.expanduser(options["index"]))

    async def run(self, step: StepContext) -> Outcome:
        options, topic = self.options, step.task.strip().removesuffix(_PDF_MARK).strip(" ,.")
        wants_pdfs = options.get("pdfs") or step.task.strip().endswith(_PDF_MARK)
        client = arxiv.Client(options.get("base_url", arxiv.API), options.get("interval", arxiv.INTERVAL), step.notify)
        embedder = step.embedder.if_available()
        index = await asyncio.to_thread(Index, self._path, embedder.name, create=True)
        found: dict[str, arxiv.Paper] = {}
        new: set[str] = set()
        warnings: list[str] = []

        def is_news(paper: arxiv.Paper, has_pdf: bool) -> bool:
            return _version(paper, has_pdf) > index.version_of(f"arXiv:{paper.id}")

        def store(paper: arxiv.Paper, pdf: bytes | None) -> None:
            passages = [Passage(text) for text in split(f"{paper.title}\n{paper.abstract}")]
            try:
                passages += passages_in(pdf, ".pdf") if pdf is not None else []
            except Unreadable as why:
                warnings.append(f"Only the abstract of arXiv:{paper.id} is kept: its PDF is skipped, as {why}.")
                return
            if passages and is_news(paper, pdf is not None):
                vectors = embedder.embed([passage.text for passage in passages])
                with _storing:
                    if is_news(paper, pdf is not None):
                        index.put(f"arXiv:{paper.id}", paper.title, _version(paper, pdf is not None), passages, vectors)
                        new.add(paper.id)

        # Storing goes on in the background, while the next request waits its turn.
        queue: asyncio.Queue[tuple[arxiv.Paper, bytes | None] | None] = asyncio.Queue()

        async def keep_storing() -> None:
            while work := await queue.get():
                await asyncio.to_thread(store, *work)

        storing, error = asyncio.create_task(keep_storing()), None
        try:
            try:
                async for page in client.search(topic, options.get("max_results", 10)):
                    for paper in page:
                        found[paper.id] = max(found.get(paper.id, paper), paper, key=lambda each: each.version)
                        queue.put_nowait((paper, None))
            except arxiv.ArxivError as failure:
                error = str(failure)
            for paper in found.values() if wants_pdfs and not error else ():
                try:
                    if not storing.done() and await asyncio.to_thread(is_news, paper, True):
                        queue.put_nowait((paper, await client.pdf(paper)))
                except arxiv.ArxivError as failure:
                    warnings.append(f"Only the abstract of arXiv:{paper.id} is kept: its PDF is missing ({failure}).")
            queue.put_nowait(None)
            await storing
        finally:
            storing.cancel()
        summary = f"{topic}: {counted(len(found), 'paper')} found, {len(new)} added or updated."
        return Outcome(summary if found or not error else "", error, warnings=tuple(warnings))


def _version(paper: arxiv.Paper, has_pdf: bool) -> str:
    """Sorts as it should: a later version above an earlier one, and a full text above an abstract."""
    return f"v{paper.version:04}{'+pdf' if has_pdf else ''}"
