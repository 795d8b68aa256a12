"""The workspace's kept questions, as examples for a model."""

import asyncio
import re
from collections import Counter

from orchestrator.data import folder_file
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.folder_file import KeptQuestion
from orchestrator.data.folder_file.entries import folded
from orchestrator.data.service import Asker, QueryService
from orchestrator.errors import StepError
from orchestrator.models.relevance import MOST_COMPARED, Picker

_MOST_EXAMPLES = 3
_LEAST_LIKENESS = 0.4
_FOR_A_TERM = 0.25
_LONGEST_EXAMPLE = 1200  # characters


async def nearest_kept(
    service: QueryService, asker: Asker, question: str, picker: Picker, *, is_short: bool
) -> list[dict[str, str]]:
    """Each with `ask` and `sql`, the nearest last."""
    file = await asyncio.to_thread(folder_file.load, asker.folders.workspace)
    others = [kept for kept in file.questions if folded(kept.ask) != folded(question)]  # its own no longer runs
    others = [kept for kept in others if len(kept.ask) + len(kept.sql) <= _LONGEST_EXAMPLE]
    if not others:
        return []
    catalogue = await service.catalogue(asker, question)
    return await asyncio.to_thread(_examples, others, question, catalogue, picker, is_short)


async def in_short_form(service: QueryService, asker: Asker, text: str) -> str:
    return _shortened(text, await service.catalogue(asker, text))


async def as_models_may_see(service: QueryService, asker: Asker, text: str) -> str:
    """A query that the owner wrote may hold private values. Raises StepError."""
    from orchestrator.data.folder_file.expressions import without_private_values
    from orchestrator.data.sql.private import private_names
    from orchestrator.data.sql.query import Query

    query = Query(text, await service.catalogue(asker, text))
    return without_private_values(text, private_names(query))


def _examples(
    questions: list[KeptQuestion], question: str, catalogue: Catalogue, picker: Picker, is_short: bool
) -> list[dict[str, str]]:
    examples: list[dict[str, str]] = []
    for kept in _nearest_first(questions[-MOST_COMPARED:], question, picker):
        if len(examples) < _MOST_EXAMPLES and _may_be_shown(kept.sql, catalogue):
            examples.insert(0, {"ask": kept.ask, "sql": _shortened(kept.sql, catalogue) if is_short else kept.sql})
    return examples


def _nearest_first(questions: list[KeptQuestion], question: str, picker: Picker) -> list[KeptQuestion]:
    """A word that only one of them has may be the owner's own term, of which an embedding knows little."""
    similarities = picker.similarities("kept questions", question, [kept.ask for kept in questions])
    uses: Counter[str] = Counter()
    for kept in questions:
        uses.update(_long_words(kept.ask))
    telling = {word for word in _long_words(question) if uses[word] == 1}
    likeness = {}
    for index, kept in enumerate(questions):
        likeness[kept] = similarities[index] if similarities else _LEAST_LIKENESS
        if telling & _long_words(kept.ask):
            likeness[kept] += _FOR_A_TERM
    near = [kept for kept in questions if likeness[kept] >= _LEAST_LIKENESS]
    return sorted(near, key=lambda kept: -likeness[kept])


def _long_words(text: str) -> set[str]:
    return set(re.findall(r"\w{6,}", folded(text)))


def _may_be_shown(text: str, catalogue: Catalogue) -> bool:
    """One about columns that are gone would teach their names, and one about a private column may hold its values."""
    from orchestrator.data.folder_file.expressions import names_in
    from orchestrator.data.sql.private import private_names
    from orchestrator.data.sql.query import Query

    try:
        query = Query(text, catalogue)
    except StepError:
        return False
    return query.wrong_column() is None and not private_names(query) & names_in(query.tree)


def _shortened(text: str, catalogue: Catalogue) -> str:
    from orchestrator.data.sql.short.names import Names
    from orchestrator.data.sql.short.shortening import shortened

    return shortened(text, Names(catalogue))
