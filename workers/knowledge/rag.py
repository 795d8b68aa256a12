"""A worker that answers from a knowledge base, with citations that are checked in code."""

import asyncio
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.plugin import Outcome, StepContext, Worker, counted, one_line
from orchestrator.workers.knowledge.index import Index
from orchestrator.workers.knowledge.search import Hit, search

NO_ANSWER = "The documents do not hold the answer."
LEAST_SIMILARITY = 0.25
LEAST_SUPPORT = 0.5  # the share of an answer's wording that must be in the passages

_NOT_FOUND = "NOT FOUND"
_CITATION = re.compile(r" ?\[(\d{1,4}(?:\s*,\s*\d{1,4})*)\]")
_WORD = re.compile(r"\w+")
_STEM = 5  # characters: words that begin alike count as the same


class RagWorker(Worker):
    description = "Answers a question from the documents in the knowledge base, with citations."
    options_schema: ClassVar[dict[str, Any]] = {
        "index": {"type": "string"},
        "passages": {"type": "integer", "minimum": 1},
    }
    required_options = ("index",)
    single_call = True
    repeatable = True
    supports_dry_run = True

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        self._path = folder / Path(os.path.expanduser(options["index"]))

    async def check(self) -> list[str]:
        return [f"index: {self._path}{'' if self._path.exists() else ', which is not made yet'}"]

    async def run(self, step: StepContext) -> Outcome:
        count = self.options.get("passages", 3 if step.is_small_model else min(8, step.window // 1000))
        found = await step.look("search", lambda: asyncio.to_thread(self._search, step, count))
        hits = [Hit(**hit) for hit in found][:count]
        if not hits:
            return Outcome(NO_ANSWER)
        answer = await step.ask(step.render("rag/system", not_found=_NOT_FOUND), step.render("rag/question", hits=hits))
        return _with_sources(answer, hits)

    def _search(self, step: StepContext, count: int) -> list[dict[str, Any]]:
        index = Index(self._path, step.embedder.name)
        hits = search(index, step.task, step.embedder.embed([step.task])[0], count)
        return [
            asdict(hit)
            for hit in hits
            if hit.similarity >= LEAST_SIMILARITY or _share(step.task, hit.text) > LEAST_SUPPORT
        ]


def _with_sources(answer: str, hits: Sequence[Hit]) -> Outcome:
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
    is_supported = _share(said, "\n".join(hit.text for hit in hits)) >= LEAST_SUPPORT
    if not cited:
        if not is_supported:
            return Outcome(
                NO_ANSWER, warnings=("The model's reply was set aside: it cited nothing, and no passage backs it.",)
            )
        closest = max(range(len(hits)), key=lambda index: _share(said, hits[index].text)) + 1
        answer, cited = f"{answer} [{closest}]", {closest: None}
        warnings.append("The model cited nothing, so the passage closest to its wording is given.")
    elif not is_supported:
        warnings.append("Much of this answer's wording is in none of the passages. Check it against them.")
    return Outcome(
        "\n".join([answer, "", "Sources:", *(_reference(n, hits[n - 1]) for n in sorted(cited))]),
        warnings=tuple(warnings),
    )


def _share(text: str, passage: str) -> float:
    """How much of `text` is in `passage`. Long words and figures count most, as short words are common anywhere."""
    known = {word[:_STEM] for word in _WORD.findall(passage.casefold())}
    weights = {word: max(len(word), _STEM * word.isdigit()) ** 2 for word in _WORD.findall(text.casefold())}
    return sum(weight for word, weight in weights.items() if word[:_STEM] in known) / max(sum(weights.values()), 1)


def _reference(number: int, hit: Hit) -> str:
    place = ", ".join(
        filter(None, [hit.source, hit.title, f"page {hit.page}" if hit.page else "", f"passage {hit.passage}"])
    )
    return f'[{number}] {place}: "{one_line(hit.text.removeprefix(hit.title), 100)}"'
