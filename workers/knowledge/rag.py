"""A worker that answers from a knowledge base or the workspace's documents, with citations that are checked in code."""

import asyncio
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.plugin import Data, Outcome, StepContext, Worker, counted, one_line
from orchestrator.workers.knowledge.backing import LEAST_SUPPORT, has_wording, share, unbacked
from orchestrator.workers.knowledge.folder import FolderDocuments, Sentence
from orchestrator.workers.knowledge.index import Index
from orchestrator.workers.knowledge.search import Hit, search

NO_ANSWER = "The documents do not hold the answer."
LEAST_SIMILARITY = 0.25

_OF_THE_FOLDER = "Answers a question from the documents, such as policies, contracts and notes, and quotes its source."
_NOT_FOUND = "NOT FOUND"
_CITATION = re.compile(r" ?\[(\d{1,4}(?:\s*,\s*\d{1,4})*)\]")


class RagWorker(Worker):
    description = "Answers a question from the documents in the knowledge base, with citations."
    options_schema: ClassVar[dict[str, Any]] = {
        "index": {"type": "string"},
        "passages": {"type": "integer", "minimum": 1},
    }
    single_call = True
    repeatable = True
    supports_dry_run = True

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        self._path = folder / Path(os.path.expanduser(options["index"])) if "index" in options else None
        self._data = Data({})
        self._documents = FolderDocuments(self._data)
        if self._path is None:
            self.reads = "documents"
            self.description = options.get("description", _OF_THE_FOLDER)

    async def close(self) -> None:
        await self._data.close()

    async def check(self) -> list[str]:
        if self._path is None:
            return []
        return [f"index: {self._path}{'' if self._path.exists() else ', which is not made yet'}"]

    async def run(self, step: StepContext) -> Outcome:
        if (path := self._path) is None:
            return step.out_of_reach() or await self._from_folder(step)
        count = self.options.get("passages", 3 if step.is_small_model else min(8, step.window // 1000))
        found = await step.look("search", lambda: asyncio.to_thread(self._search, step, path, count))
        hits = [Hit(**hit) for hit in found][:count]
        if not hits:
            return Outcome(NO_ANSWER)
        answer = await step.ask(step.render("rag/system", not_found=_NOT_FOUND), step.render("rag/question", hits=hits))
        return _with_sources(answer, hits, _question(step))

    async def _from_folder(self, step: StepContext) -> Outcome:
        async def read() -> dict[str, Any]:
            room = step.window // 6 if step.is_small_model else min(step.window, 16_000)
            sentences, unread = await self._documents.sentences(step, room)
            return {"sentences": [*map(asdict, sentences)], "unread": unread}

        found = await step.look("documents", read)
        sentences = [Sentence(**each) for each in found["sentences"]]
        warnings = tuple(f"Not read: {why}." for why in found["unread"][:10])
        answer = _NOT_FOUND
        if sentences:
            numbers = " | ".join(f'"{number}"' for number in range(1, len(sentences) + 1))
            grammar = rf'root ::= "{_NOT_FOUND}" | "[" ({numbers}) "] " [^\n]{{1,300}}' if step.is_small_model else ""
            system, question = (
                step.render("reader/system", not_found=_NOT_FOUND),
                step.render("reader/question", sentences=sentences),
            )
            answer = await step.ask(system, question, grammar=grammar)
        outcome = _with_quotes(answer, sentences, _question(step))
        return replace(outcome, warnings=(*outcome.warnings, *warnings))

    def _search(self, step: StepContext, path: Path, count: int) -> list[dict[str, Any]]:
        embedder = step.embedder.if_available()
        hits = search(Index(path, embedder.name), step.task, embedder.embed([step.task])[0], count)
        return [
            asdict(hit)
            for hit in hits
            if hit.similarity >= LEAST_SIMILARITY or share(step.task, hit.text) > LEAST_SUPPORT
        ]


def _question(step: StepContext) -> str:
    """All that the model was given to ask about, which its answer may repeat."""
    return " ; ".join([step.task, step.item or "", *(each.result[:2000] for each in step.inputs)])


def _with_sources(answer: str, hits: Sequence[Hit], question: str) -> Outcome:
    """Keep only the citations that resolve. An answer that has none must be traceable to a passage by its words."""
    cited: dict[int, None] = {}
    invented = 0

    def resolve(citation: re.Match[str]) -> str:
        nonlocal invented
        numbers = [int(number) for number in citation[1].split(",")]
        valid = [number for number in numbers if 1 <= number <= len(hits)]
        invented += len(numbers) - len(valid)
        cited.update(dict.fromkeys(valid))
        return " " + "".join(f"[{number}]" for number in valid) if valid else ""

    answer = _CITATION.sub(resolve, answer).strip()
    warnings = (
        [f"{counted(invented, 'citation')} of no retrieved passage {'was' if invented == 1 else 'were'} removed."]
        if invented
        else []
    )
    if answer.upper().startswith(_NOT_FOUND):
        return Outcome(NO_ANSWER)
    said = _CITATION.sub("", answer)
    is_supported = has_wording(said, _text_of(hits))
    if not cited:
        if not is_supported:
            return Outcome(
                NO_ANSWER, warnings=("The model's reply was set aside: it cited nothing, and no passage backs it.",)
            )
        closest = max(range(len(hits)), key=lambda index: share(said, hits[index].text)) + 1
        answer, cited = f"{answer} [{closest}]", {closest: None}
        warnings.append("The model cited nothing, so the passage closest to its wording is given.")
    elif not is_supported:
        warnings.append("Much of this answer's wording is in none of the passages. Check it against them.")
    quoted = [hits[number - 1] for number in cited]
    missing = unbacked(
        said, _text_of(quoted), question, [name for hit in quoted for name in (hit.source, hit.title) if name]
    )
    if missing:
        return _set_aside(missing)
    return Outcome(
        "\n".join([answer, "", "Sources:", *(_reference(n, hits[n - 1]) for n in sorted(cited))]),
        warnings=tuple(warnings),
    )


def _with_quotes(answer: str, sentences: Sequence[Sentence], question: str) -> Outcome:
    """The answer, and the sentences that it cites. If it cites none, one of them must hold its words."""
    numbers = [int(number) for citation in _CITATION.findall(answer) for number in citation.split(",")]
    cited = [sentences[number - 1] for number in dict.fromkeys(numbers) if 1 <= number <= len(sentences)]
    said = _CITATION.sub("", answer).strip()
    if said.upper().startswith(_NOT_FOUND):
        return Outcome(NO_ANSWER, missing=True)
    if not _backs(cited, said, question):
        cited = _better_quote(cited, sentences, said, question) or cited
    if not cited:
        return Outcome(NO_ANSWER, missing=True, warnings=("The model's reply was set aside: no sentence backs it.",))
    missing = unbacked(said, _text_of(cited), question, [each.source for each in cited])
    if missing:
        return replace(_set_aside(missing), missing=True)
    quotes = [f'{each.source}{f", page {each.page}" if each.page else ""}: "{each.text}"' for each in cited]
    is_copy = said.casefold().strip(" .") == cited[0].text.casefold().strip(" .")
    doubts = () if has_wording(said, _text_of(cited)) else ("Much of this answer is not in what it quotes. Check it.",)
    return Outcome("\n".join([*([] if is_copy else [said]), *quotes]), warnings=doubts)


def _better_quote(cited: Sequence[Sentence], sentences: Sequence[Sentence], said: str, question: str) -> list[Sentence]:
    """It must be nearer to the question than what was cited, or any sentence with the wrong figure would do."""
    to_beat = share(question, _text_of(cited)) if cited else -1
    nearer = [each for each in sentences if share(question, each.text) > to_beat]
    nearer.sort(key=lambda each: (share(said, each.text), share(question, each.text)), reverse=True)
    return next(([each] for each in nearer if _backs([each], said, question)), [])


def _backs(cited: Sequence[Sentence], said: str, question: str) -> bool:
    quote = _text_of(cited)
    return has_wording(said, quote) and not unbacked(said, quote, question, [each.source for each in cited])


def _text_of(quoted: Sequence[Sentence | Hit]) -> str:
    return " ; ".join(each.text for each in quoted)


def _set_aside(missing: Sequence[str]) -> Outcome:
    claims = ", ".join(f'"{text}"' for text in dict.fromkeys(missing))
    warning = f"The model's reply was set aside: what it quotes does not say {one_line(claims, 200)}."
    return Outcome(NO_ANSWER, warnings=(warning,))


def _reference(number: int, hit: Hit) -> str:
    place = ", ".join(
        filter(None, [hit.source, hit.title, f"page {hit.page}" if hit.page else "", f"passage {hit.passage}"])
    )
    return f'[{number}] {place}: "{one_line(hit.text.removeprefix(hit.title), 100)}"'
