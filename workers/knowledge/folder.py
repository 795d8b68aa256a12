"""The sentences of the workspace's documents that bear on a question. Nothing has to be ingested first."""

import asyncio
import hashlib
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from orchestrator.plugin import Data, Embedder, StepContext, Unreadable, files_named, is_document, version_of
from orchestrator.workers.knowledge.index import Index
from orchestrator.workers.knowledge.reading import READER, Passage, split
from orchestrator.workers.knowledge.search import search

MOST_DOCUMENTS = 500
_FEW, _SMALL = 10, 1_000_000  # so many documents of so many bytes are read anew for each question
_LONGEST_SENTENCE = 500  # characters
_PASSAGES = 8
_NUMBERED = re.compile(r"(\w+ )?(\d+|[A-Za-z]|[IVXivx]+)(\.\d+)*\.")  # such as "Clause 7."
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\Wa-z\d])|(?<=[。！？])")


@dataclass(frozen=True, slots=True)
class Sentence:
    source: str
    page: int | None
    text: str


class FolderDocuments:
    def __init__(self, data: Data) -> None:
        self._data = data
        self._indexing = asyncio.Lock()

    async def sentences(self, step: StepContext, room: int, topics: str = "") -> tuple[list[Sentence], list[str]]:
        """All of them if they fit `room` characters, which needs no embedder, and what could not be read."""
        every = await self._data.documents(step)
        named = _named(step, every)
        names = named or every
        unread = []
        if len(names) > MOST_DOCUMENTS:
            unread.append(f"only {MOST_DOCUMENTS} of the {len(names):,} documents are searched")
        names = names[:MOST_DOCUMENTS]
        if _are_few_and_small(step.folders.workspace, names):
            problems: list[str] = []
            found: list[Sentence] = []
            for name in names:
                found += _sentences(name, await self._passages(step, name, problems))
            if sum(len(sentence.text) for sentence in found) <= room:
                return found, problems
        embedder = step.embedder.if_available()
        async with self._indexing:
            index = await self._index(step, embedder, names, unread, are_named=bool(named))
        question = f"{step.task} {topics}".rstrip()
        return await asyncio.to_thread(_nearest, question, embedder, index, room), unread

    async def own_document(self, step: StepContext) -> str | None:
        """The one file that the step is about, if there is just one. Its item is that, even if it is no document."""
        if step.is_for_file:
            return step.item
        every = await self._data.documents(step)
        names = _named(step, every) or every
        return names[0] if len(names) == 1 else None

    async def whole(self, step: StepContext, name: str) -> list[Sentence]:
        """Raises Unreadable."""
        if not is_document(name):
            raise Unreadable("it is no document; if it is a scan, run OCR on it first")
        passages = []
        for page, text in await self._data.pages(step, name):
            passages += [Passage(piece, page) for piece in split(text)]
        if not passages:
            raise Unreadable("it has no text")
        return list(_sentences(name, passages))

    async def _passages(self, step: StepContext, name: str, unread: list[str]) -> list[Passage]:
        try:
            pages = await self._data.pages(step, name)
        except Unreadable as why:
            unread.append(f"{name}: {why}")
            return []
        passages = []
        for page, text in pages:
            passages += [Passage(piece, page) for piece in split(text)]
        return passages

    async def _index(
        self, step: StepContext, embedder: Embedder, names: Sequence[str], unread: list[str], *, are_named: bool
    ) -> Index:
        """Of exactly these documents. Those that a step names have an index of their own."""
        named = names if are_named else ()
        file = hashlib.sha256(ascii((embedder.name, named)).encode()).hexdigest()[:16]
        index = Index(self._data.cache(step) / f"{file}.sqlite", embedder.name, create=True)
        known = index.versions()
        for name in known.keys() - set(names):
            index.remove(name)
        versions = {name: _version(step.folders.workspace / name) for name in names}
        changed = [name for name in names if known.get(name) != versions[name]]
        if len(changed) > _FEW:
            step.notify(f"Reading {len(changed)} documents. That is done only once.")
        for name in changed:
            passages = await self._passages(step, name, unread)
            if passages:
                vectors = await asyncio.to_thread(embedder.embed, [passage.text for passage in passages])
                await asyncio.to_thread(index.put, name, "", versions[name], passages, vectors)
            else:
                index.remove(name)
        return index


def _are_few_and_small(workspace: Path, names: Sequence[str]) -> bool:
    if len(names) > _FEW:
        return False
    return sum((workspace / name).stat().st_size for name in names) <= _SMALL


def _named(step: StepContext, documents: list[str]) -> list[str]:
    """The step's own come first: under `for_each`, the request is about those of all the items."""
    item = step.item or ""
    own = _all_named(f"{item}\n{step.task}", documents)
    for name in documents:
        if PurePath(name).stem == item.strip() and name not in own:
            own.append(name)
    return own or _all_named(step.request, documents)


def _all_named(text: str, documents: list[str]) -> list[str]:
    """`files_named` gives only the first few, so it is asked until it has no more."""
    named: list[str] = []
    found = files_named(text, documents)
    while found:
        named += found
        taken = {PurePath(name).name for name in named}
        in_full = [name for name in documents if "/" in name and name in text and name not in named]
        untaken = [name for name in documents if PurePath(name).name not in taken]
        found = files_named(text, in_full + untaken)
    return named


def _version(file: Path) -> str:
    return f"{READER} {version_of(file.stat())}"


def _nearest(question: str, embedder: Embedder, index: Index, room: int) -> list[Sentence]:
    """The best passages' sentences, in their own order. The nearest come with their neighbours, for context."""
    vector = embedder.embed([question])[0]
    hits = search(index, question, vector, max(_PASSAGES // 2, min(_PASSAGES * 2, room // 1000)))
    found: list[Sentence] = []
    for hit in hits:
        found += _sentences(hit.source, [Passage(hit.text, hit.page)])
    if not found:
        return []
    similarity = embedder.embed([sentence.text for sentence in found]) @ vector
    kept: set[int] = set()
    for best in sorted(range(len(found)), key=lambda number: -similarity[number]):
        for number in (best, best + 1, best - 1):
            if number in kept or not 0 <= number < len(found):
                continue
            room -= len(found[number].text)
            if room >= 0:
                kept.add(number)
    return [found[number] for number in sorted(kept)]


def _sentences(source: str, passages: Sequence[Passage]) -> Iterator[Sentence]:
    for passage in passages:
        text = passage.text
        if source.lower().endswith(".pdf"):  # its lines end where the page does, not where the sentence does
            text = re.sub(r"(?<!\n)\n(?=[^\WA-Z])", " ", text)
        for line in text.split("\n"):
            for sentence in _sentences_of_line(line):
                for piece in textwrap.wrap(sentence, _LONGEST_SENTENCE, break_on_hyphens=False):
                    yield Sentence(source, passage.page, piece)


def _sentences_of_line(line: str) -> list[str]:
    """A row of a table is kept whole, and a clause keeps its number."""
    if " | " in line:
        return [line.strip()]
    pieces = [piece.strip() for piece in _SENTENCE_END.split(line)]
    if len(pieces) > 1 and _NUMBERED.fullmatch(pieces[0]):
        return [f"{pieces[0]} {pieces[1]}", *pieces[2:]]
    return pieces
