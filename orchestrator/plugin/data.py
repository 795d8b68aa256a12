"""The catalogue's tables and documents as a worker uses them: read-only, and through checked queries."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.core.events import Lesson, Outcome, Progress
from orchestrator.core.joining import doubts_about_units
from orchestrator.core.named_results import NamedResult
from orchestrator.core.result import MOST_ROWS
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.kept import as_models_may_see, in_short_form, nearest_kept
from orchestrator.data.made import Made
from orchestrator.data.package import kept_from_models
from orchestrator.data.service import Asker, QueryService, Rows
from orchestrator.data.teaching import tried
from orchestrator.data.workspace import listing_of
from orchestrator.engine.step import StepContext
from orchestrator.models.relevance import Picker
from orchestrator.sandbox.copies import stamp_of
from orchestrator.sandbox.folders import Folders
from orchestrator.sandbox.listing import Listing
from orchestrator.text import one_line

_NAME = {"type": "string", "pattern": r"^[A-Za-z_]\w*$"}


class Data:
    """Its methods read the world, so call them inside `step.look` or `step.act`."""

    options_schema: ClassVar[dict[str, Any]] = {
        "databases": {
            "type": "object",
            "propertyNames": _NAME,
            "additionalProperties": {
                "type": "object",
                "properties": {"url_env": _NAME},
                "required": ["url_env"],
                "additionalProperties": False,
            },
        }
    }

    def __init__(self, options: Mapping[str, Any]) -> None:
        databases = options.get("databases", {})
        self.database_names = tuple(databases)
        self._service = QueryService({name: entry["url_env"] for name, entry in databases.items()})

    @property
    def secrets(self) -> list[str]:
        """The databases' passwords, for the worker's own `secrets`."""
        return self._service.secrets

    async def prepare(self, folders: Folders) -> None:
        await self._service.prepare(folders)

    async def check(self) -> list[str]:
        """Lines for `orchestrator check`. Raises StepError if a database is out of reach."""
        return await self._service.check()

    async def databases(self, listing: Listing, report: Callable[[Progress], None]) -> dict[str, Any]:
        """Each one's profile, for the session's catalogue."""
        return await self._service.databases(listing, report)

    async def schema(self, step: StepContext, room: int) -> dict[str, Any]:
        """The tables nearest to the step's task, in about `room` characters."""
        question = step.task if step.request in step.task else f"{step.task}\n{step.request}"
        given = [each.name for each in step.given_results if each.outcome.table or each.outcome.items]
        question = "\n".join([question, *given])
        schema = await self._service.schema(_asker(step), question, _last_query(step), room, Picker(step.embedder))
        return await self._with_kept(step, schema, is_short=False)

    async def outline(self, step: StepContext, room: int) -> dict[str, Any]:
        """The same for a small model: a line for each table, under plain names, and what to make examples of."""
        outline = await self._service.outline(_asker(step), step.task, _last_query(step), room, Picker(step.embedder))
        return await self._with_kept(step, outline, is_short=True)

    async def shortened(self, step: StepContext, text: str) -> str:
        """A query as a small model would have written it."""
        return await in_short_form(self._service, _asker(step), text)

    async def without_private_values(self, step: StepContext, text: str) -> str:
        """A query that no model wrote, as one may be shown it."""
        return await as_models_may_see(self._service, _asker(step), text)

    async def _with_kept(self, step: StepContext, schema: dict[str, Any], *, is_short: bool) -> dict[str, Any]:
        """With the kept questions that are nearest to the task, as `kept`, where there are any."""
        if step.kept_query or step.lesson:
            return schema
        kept = await nearest_kept(self._service, _asker(step), step.task, Picker(step.embedder), is_short=is_short)
        return schema | {"kept": kept} if kept else schema

    async def query(self, step: StepContext, text: str, timeout: float, *, is_final: bool = True) -> Outcome:
        """Run one SELECT in DuckDB's dialect. If a check objects, the outcome is `disputed`, and its warnings say why.

        Only a final query is kept for later steps, explained in `how`, and given other `readings`.
        """
        rows = max(MOST_ROWS, step.most_forks)
        asker = _asker(step)
        outcome = await self._service.query(asker, text, rows, timeout, is_final=is_final)
        return _with_evidence_of_results(outcome, asker, text)

    async def catalogue(self, step: StepContext, text: str = "") -> Catalogue:
        """With the large files and the results that the task or `text` names."""
        return await self._service.catalogue(_asker(step), f"{step.task}\n{text}")

    def rows(self, step: StepContext, text: str, timeout: float) -> AbstractAsyncContextManager[Rows | None]:
        """For generated code: all rows of a query that names a database's table, without private columns."""
        return self._service.rows(_asker(step), text, timeout)

    async def rival(self, step: StepContext, text: str, chosen: str, timeout: float) -> Outcome:
        """An outcome whose `readings` hold `text` as a rival to the query `chosen`. They are empty if it fails."""
        return await self._service.rival(_asker(step), text, chosen, MOST_ROWS, timeout)

    async def inspect(self, step: StepContext, text: str) -> dict[str, Any]:
        """Without running it: the query `repaired` with real names and joins, and whether it `filters_nothing`."""
        return await self._service.inspect(_asker(step), text)

    async def try_lesson(self, step: StepContext, lesson: Lesson, timeout: float) -> Outcome:
        """An outcome that asks the user whether to save it, or whose error says why it will not do."""
        return await tried(self._service, _asker(step), lesson, timeout)

    async def documents(self, step: StepContext) -> list[str]:
        """The workspace's files that may be documents."""
        return await self._service.documents(step.folders)

    async def kept_back(self, step: StepContext, files: Iterable[str]) -> set[str]:
        """Of these absolute paths, those whose text ORCHESTRATOR.yaml keeps from models."""
        return set(kept_from_models(await listing_of(step.folders), files))

    async def pages(self, step: StepContext, name: str) -> list[tuple[int | None, str]]:
        """A document's text, read inside the sandbox. Raises Unreadable."""
        return await self._service.pages(step.folders, name)

    def cache(self, step: StepContext) -> Path:
        """A private folder for what is worked out from this workspace. It may be deleted between sessions."""
        return self._service.cache(step.folders.workspace)

    async def close(self) -> None:
        await self._service.close()


def _last_query(step: StepContext) -> str:
    return step.memory[-1][-1].content if step.memory else ""


def _asker(step: StepContext) -> Asker:
    """A small model is shown the session's files only where they are named, or it would take them for the user's."""
    mentions = "\n".join([step.task, step.request, _last_query(step), *step.files_given])
    made = Made(step.files_written, step.results_by_any_name, mentions, offers_all_files=not step.is_small_model)
    return Asker(step.folders, step.embedder.report, made)


def _with_evidence_of_results(outcome: Outcome, asker: Asker, query: str) -> Outcome:
    """A query over earlier results rests on their files too, and is no surer than they are."""
    used: dict[str, NamedResult] = {}
    for source in outcome.sources:
        if source.name in asker.made.results and not (source.path or source.url_env):
            used[source.name] = asker.made.results[source.name]
    if not used:
        return outcome

    stamps = []
    for source in outcome.sources:
        stamps += [(file, stamp_of(asker.folders.workspace / file)) for file in source.files]
    sources, how, doubts = list(outcome.sources), list(outcome.how), []
    for name, result in used.items():
        stamps += result.outcome.stamps
        sources += result.outcome.sources
        how.append(f'{name} is the result of "{one_line(result.task, 150)}".')
        if result.table and result.table.private:
            how.append(f"{name} lacks what is private in that result: {', '.join(result.table.private_columns)}.")
        if result.outcome.check == "disputed":
            doubts.append(f'This builds on the result of "{one_line(result.task, 60)}", which is disputed.')
        if result.table:
            doubts += doubts_about_units(result.table, query)
    return replace(
        outcome,
        stamps=tuple(dict.fromkeys(stamps)),
        sources=tuple(dict.fromkeys(sources)),
        how=tuple(how),
        warnings=(*outcome.warnings, *doubts),
        check="disputed" if doubts else outcome.check,
    )
