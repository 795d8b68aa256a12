"""What a front end shows beside a session's turns: its data, its workflows, and what its workers may do.

Each method blocks, and none calls a model or takes a turn.
"""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from orchestrator import background
from orchestrator.core.events import FileReading, ResultTable
from orchestrator.core.plan import Plan
from orchestrator.data import folder_file
from orchestrator.data.catalogue import sentence
from orchestrator.data.profiling import catalogue_of
from orchestrator.data.readers.doubts import Doubt
from orchestrator.data.service import Asker, QueryService
from orchestrator.data.tables import Table
from orchestrator.data.workspace import listing_of
from orchestrator.engine.approval import Approval
from orchestrator.engine.worker import Worker
from orchestrator.errors import UsageError
from orchestrator.session.live import LiveSession
from orchestrator.session.plans import Params, read_plan
from orchestrator.session.reach import Reach, reach_of

AS_IT_IS = "Keep it as it is read now."
_PREVIEW_SECONDS = 30
_OPPOSITES: dict[Any, Any] = {True: False, False: True, ".": ",", ",": "."}


@dataclass(frozen=True, slots=True)
class Question:
    """A doubt about how a table was read."""

    why: str
    answers: dict[str, Mapping[str, Any]]  # `read` options, by a sentence that says what they do
    file: str


class Inspector:
    def __init__(self, live: LiveSession) -> None:
        self._live = live
        self._service: QueryService | None = None

    @property
    def always_approved(self) -> list[str]:
        """The workers that no longer ask."""
        return sorted(self._live.state.always_approved)

    def ask_again(self, worker: str) -> None:
        self._live.state.always_approved.discard(worker)

    def reach(self, request: Approval) -> Reach:
        folders = self._live.folders
        files = background.run(listing_of(folders)).files()
        return reach_of(self._worker(request.worker), request.text, folders, files)

    def workflows(self) -> dict[str, tuple[str, Plan]]:
        """The description and the plan of each `workflow` worker."""
        found = {}
        for name, worker in self._live.executor.workers.items():
            plan = getattr(worker, "plan", None)
            if isinstance(plan, Plan):
                found[name] = worker.description, plan
        return found

    def with_params(self, plan: Plan, params: Params) -> Plan:
        """Raises UsageError for a name or a value that the plan does not take."""
        return read_plan(plan, self._live.executor.workers, params)

    def first_rows(self, name: str, count: int) -> ResultTable:
        """As queries see them, under the columns' own names."""
        path = ".".join('"{}"'.format(word.replace('"', '""')) for word in name.split("."))
        asker = Asker(self._live.executor.folders, lambda _: None)
        query = f"SELECT * FROM {path} LIMIT {count}"
        outcome = background.run(self._queries().query(asker, query, count, _PREVIEW_SECONDS, is_final=False))
        if outcome.table is None:
            raise UsageError(outcome.error or f"{name} has no rows to show.")
        table = outcome.table.for_user
        return replace(table, labels=table.columns)

    def pages(self, name: str) -> list[tuple[int | None, str]]:
        """The text of a document that workers may read."""
        service, folders = self._queries(), self._live.folders
        if name not in background.run(service.documents(folders)):
            raise UsageError(f"There is no document {name!r} in the folder.")
        return background.run(service.pages(folders, name))

    def questions(self, table: str) -> list[Question]:
        return [_question(doubt) for doubt in background.run(self._table(table)).doubts]

    def settle(self, table: str, why: str, answer: str) -> None:
        """Write one of a question's answers to ORCHESTRATOR.yaml, as a pick does."""
        background.run(self._settle(table, why, answer))

    async def close(self) -> None:
        if self._service:
            await self._service.close()

    async def _settle(self, name: str, why: str, answer: str) -> None:
        whole = await self._table(name)
        for question in map(_question, whole.doubts):
            if question.why == why and answer in question.answers:
                table, options = whole.holder_of(question.file), question.answers[answer]
                if answer == AS_IT_IS:
                    await self._check_unchanged(table, options)
                await asyncio.to_thread(folder_file.set_read, self._live.folders.workspace, table.name, options)
                return
        raise UsageError(f"That is no longer in doubt, as {name} or how it is read has changed. Open it again.")

    async def _check_unchanged(self, table: Table, options: Mapping[str, Any]) -> None:
        reading = FileReading(table.path, table.part, "as it is", dict(options), table.name)
        listing = await listing_of(replace(self._live.folders, read=(reading,)))
        catalogue = await catalogue_of(listing, lambda _: None, named=[table.path], only_named=True)
        for other in catalogue.every_table:
            if other.places == table.places and _figures_of(other) == _figures_of(table):
                return
        raise UsageError(f"That would change other values of {table.name}. Set its `read` in {folder_file.NAME}.")

    async def _table(self, name: str) -> Table:
        catalogue = await self._live.catalogue(lambda _: None)
        for table in catalogue.tables:
            if table.name == name:
                return table
        raise UsageError(f"There is no table {name!r} in the folder now.")

    def _worker(self, full_name: str) -> Worker:
        """One in another team is named as `Team/Worker`."""
        first, *inner = full_name.split("/")
        worker: Any = self._live.executor.workers[first]
        for name in inner:
            worker = worker.staff.workers[name]
        found: Worker = worker
        return found

    def _queries(self) -> QueryService:
        """It is kept, so that its reader stays warm for the next preview."""
        if self._service is None:
            url_envs = {}
            for worker in self._live.executor.workers.values():
                for name, database in worker.options.get("databases", {}).items():
                    url_envs[name] = database["url_env"]
            self._service = QueryService(url_envs)
        return self._service


def _question(doubt: Doubt) -> Question:
    answers = {sentence(f"read it {other.words}"): other.options for other in doubt.others}
    if len(doubt.others) == 1:
        options = doubt.others[0].options
        if all(isinstance(value, bool) or value in (".", ",") for value in options.values()):
            answers[AS_IT_IS] = {name: _OPPOSITES[value] for name, value in options.items()}
    return Question(sentence(doubt.why_in_whole), answers, doubt.file)


def _figures_of(table: Table) -> list[Any]:
    columns = [(each.name, each.type, each.missing, each.distinct, list(each.range)) for each in table.columns]
    return [table.rows, columns]
