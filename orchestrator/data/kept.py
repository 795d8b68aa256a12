"""The workspace's kept questions, as examples for a model."""

import asyncio

from orchestrator.data import folder_file
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.folder_file import KeptQuestion
from orchestrator.data.folder_file.entries import folded
from orchestrator.data.service import Asker, QueryService
from orchestrator.errors import StepError
from orchestrator.models.relevance import Picker

_MOST_EXAMPLES = 3
_LEAST_LIKENESS = 0.4
_LONGEST_EXAMPLE = 1200  # characters


async def nearest_kept(
    service: QueryService, asker: Asker, question: str, picker: Picker, *, is_short: bool
) -> list[dict[str, str]]:
    """Each with `ask` and `sql`."""
    file = await asyncio.to_thread(folder_file.load, asker.folders.workspace)
    others = [kept for kept in file.questions if folded(kept.ask) != folded(question)]  # its own no longer runs
    others = [kept for kept in others if len(kept.ask) + len(kept.sql) <= _LONGEST_EXAMPLE]
    if not others:
        return []
    catalogue = await service.catalogue(asker, question)
    return await asyncio.to_thread(_examples, others, question, catalogue, picker, is_short)


async def in_short_form(service: QueryService, asker: Asker, text: str) -> str:
    return _shortened(text, await service.catalogue(asker, text))


def _examples(
    questions: list[KeptQuestion], question: str, catalogue: Catalogue, picker: Picker, is_short: bool
) -> list[dict[str, str]]:
    queries = {kept.ask: kept.sql for kept in questions}
    nearest = picker.pick("kept questions", question, {ask: ask for ask in queries}, _MOST_EXAMPLES, _LEAST_LIKENESS)
    examples = []
    for ask in nearest:
        if _may_be_shown(queries[ask], catalogue):
            examples.append({"ask": ask, "sql": _shortened(queries[ask], catalogue) if is_short else queries[ask]})
    return examples


def _may_be_shown(text: str, catalogue: Catalogue) -> bool:
    """One about columns that are gone would teach their names, and one about a private column may hold its values."""
    from orchestrator.data.folder_file.expressions import names_in
    from orchestrator.data.sql.query import Query

    try:
        query = Query(text, catalogue)
    except StepError:
        return False
    private: set[str] = set()
    for table in query.tables.values():
        private.update(folded(column.name) for column in table.columns if column.is_private)
    return query.wrong_column() is None and not private & names_in(query.tree)


def _shortened(text: str, catalogue: Catalogue) -> str:
    from orchestrator.data.sql.short.names import Names
    from orchestrator.data.sql.short.shortening import shortened

    return shortened(text, Names(catalogue))
