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
from orchestrator.workers.knowledge.extraction import extract
from orchestrator.workers.knowledge.fields import fields_in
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
        if self._path.exists():
            return [f"index: {self._path}"]
        return [f"index: {self._path}, which is not made yet"]

    async def run(self, step: StepContext) -> Outcome:
        path = self._path
        if path is None:
            return step.out_of_reach() or await self._from_folder(step)
        count = self.options.get("passages", step.model_profile.passages.within(step.window))
        found = await step.look("search", lambda: self._visible_hits(step, path, count))
        hits = [Hit(**hit) for hit in found][:count]
        if not hits:
            return Outcome(NO_ANSWER)
        answer = await step.ask(step.render("rag/system", not_found=_NOT_FOUND), step.render("rag/question", hits=hits))
        return _with_sources(answer, hits, _question(step))

    async def _from_folder(self, step: StepContext) -> Outcome:
        fields = fields_in(step.output or {})
        if fields:
            return await extract(step, self._documents, fields)

        async def read() -> dict[str, Any]:
            room = step.model_profile.sentences.within(step.window)
            sentences, unread = await self._documents.sentences(step, room)
            return {"sentences": [*map(asdict, sentences)], "unread": unread}

        found = await step.look("documents", read)
        sentences = [Sentence(**each) for each in found["sentences"]]
        warnings = tuple(f"Not read: {why}." for why in found["unread"][:10])
        answer = _NOT_FOUND
        if sentences:
            grammar = _answer_grammar(len(sentences)) if step.model_profile.needs_grammar else ""
            system = step.render("reader/system", not_found=_NOT_FOUND)
            question = step.render("reader/question", sentences=sentences)
            answer = await step.ask(system, question, grammar=grammar)
        outcome = _with_quotes(answer, sentences, _question(step))
        if outcome.missing and step.is_intermediate:
            outcome = _quotes_alone(answer, sentences, step.task) or outcome
        return replace(outcome, warnings=(*outcome.warnings, *warnings))

    async def _visible_hits(self, step: StepContext, path: Path, count: int) -> list[dict[str, Any]]:
        """A document may have been hidden since it was ingested."""
        hits = await asyncio.to_thread(self._search, step, path, count)
        hidden = await self._data.kept_back(step, [hit["source"] for hit in hits if os.path.isabs(hit["source"])])
        return [hit for hit in hits if hit["source"] not in hidden]

    def _search(self, step: StepContext, path: Path, count: int) -> list[dict[str, Any]]:
        embedder = step.embedder.if_available()
        hits = search(Index(path, embedder.name), step.task, embedder.embed([step.task])[0], count)
        return [
            asdict(hit)
            for hit in hits
            if hit.similarity >= LEAST_SIMILARITY or share(step.task, hit.text) > LEAST_SUPPORT
        ]


def _answer_grammar(sentences: int) -> str:
    numbers = " | ".join(f'"{number}"' for number in range(1, sentences + 1))
    return rf'root ::= "{_NOT_FOUND}" | "[" ({numbers}) "] " [^\n]{{1,300}}'


def _question(step: StepContext) -> str:
    """All that the model was given to ask about, which its answer may repeat."""
    return " ; ".join([step.task, step.item or "", *(each.result[:2000] for each in step.inputs)])


def _with_sources(answer: str, hits: Sequence[Hit], question: str) -> Outcome:
    """Keep only the citations that resolve. An answer that has none must be traceable to a passage by its words."""
    numbers = _numbers_cited(answer)
    valid = _in_range(numbers, len(hits))
    warnings = _about_invented(len(numbers) - len(valid))
    cited = list(dict.fromkeys(valid))
    answer = _without_invented(answer, len(hits))
    if answer.upper().startswith(_NOT_FOUND):
        return Outcome(NO_ANSWER)

    said = _CITATION.sub("", answer)
    is_supported = has_wording(said, _text_of(hits))
    if not cited and not is_supported:
        warning = "The model's reply was set aside: it cited nothing, and no passage backs it."
        return Outcome(NO_ANSWER, warnings=(warning,))
    if not cited:
        closest = max(range(len(hits)), key=lambda index: share(said, hits[index].text)) + 1
        answer = f"{answer} [{closest}]"
        cited = [closest]
        warnings.append("The model cited nothing, so the passage closest to its wording is given.")
    elif not is_supported:
        warnings.append("Much of this answer's wording is in none of the passages. Check it against them.")

    quoted = [hits[number - 1] for number in cited]
    missing = unbacked(said, _text_of(quoted), question, _names_of(quoted))
    if missing:
        return _set_aside(missing)
    references = [_reference(number, hits[number - 1]) for number in sorted(cited)]
    return Outcome("\n".join([answer, "", "Sources:", *references]), warnings=tuple(warnings))


def _numbers_cited(text: str) -> list[int]:
    numbers: list[int] = []
    for citation in _CITATION.findall(text):
        numbers += map(int, citation.split(","))
    return numbers


def _in_range(numbers: Sequence[int], count: int) -> list[int]:
    return [number for number in numbers if 1 <= number <= count]


def _without_invented(answer: str, count: int) -> str:
    def resolve(citation: re.Match[str]) -> str:
        valid = _in_range(_numbers_cited(citation[0]), count)
        if not valid:
            return ""
        return " " + "".join(f"[{number}]" for number in valid)

    return _CITATION.sub(resolve, answer).strip()


def _about_invented(count: int) -> list[str]:
    if not count:
        return []
    verb = "was" if count == 1 else "were"
    return [f"{counted(count, 'citation')} of no retrieved passage {verb} removed."]


def _names_of(hits: Sequence[Hit]) -> list[str]:
    names: list[str] = []
    for hit in hits:
        names += filter(None, (hit.source, hit.title))
    return names


def _with_quotes(answer: str, sentences: Sequence[Sentence], question: str) -> Outcome:
    """The answer, and the sentences that it cites. If it cites none, one of them must hold its words."""
    cited = _sentences_cited(answer, sentences)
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
    lines = [_quote(sentence) for sentence in cited]
    is_copy = said.casefold().strip(" .") == cited[0].text.casefold().strip(" .")
    if not is_copy:
        lines.insert(0, said)
    text = "\n".join(lines)
    if has_wording(said, _text_of(cited)):
        return Outcome(text)
    return Outcome(text, warnings=("Much of this answer is not in what it quotes. Check it.",))


def _quotes_alone(answer: str, sentences: Sequence[Sentence], task: str) -> Outcome | None:
    """The next step needs only the sentence. A model that has found it may go on to guess at that step's answer."""
    cited = _sentences_cited(answer, sentences)
    if share(task, _text_of(cited)) <= LEAST_SUPPORT:
        return None
    return Outcome("\n".join(map(_quote, cited)))


def _sentences_cited(answer: str, sentences: Sequence[Sentence]) -> list[Sentence]:
    numbers = _in_range(_numbers_cited(answer), len(sentences))
    return [sentences[number - 1] for number in dict.fromkeys(numbers)]


def _quote(sentence: Sentence) -> str:
    place = sentence.source
    if sentence.page:
        place += f", page {sentence.page}"
    return f'{place}: "{sentence.text}"'


def _better_quote(cited: Sequence[Sentence], sentences: Sequence[Sentence], said: str, question: str) -> list[Sentence]:
    """It must be nearer to the question than what was cited, or any sentence with the wrong figure would do."""
    to_beat = share(question, _text_of(cited)) if cited else -1
    nearer = [each for each in sentences if share(question, each.text) > to_beat]
    nearer.sort(key=lambda each: (share(said, each.text), share(question, each.text)), reverse=True)
    for sentence in nearer:
        if _backs([sentence], said, question):
            return [sentence]
    return []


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
    parts = _names_of([hit])
    if hit.page:
        parts.append(f"page {hit.page}")
    parts.append(f"passage {hit.passage}")
    place = ", ".join(parts)
    return f'[{number}] {place}: "{one_line(hit.text.removeprefix(hit.title), 100)}"'
