"""The catalogue's tables and documents as a worker uses them: read-only, and through checked queries."""

import asyncio
import contextlib
import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, ClassVar

from orchestrator.core.events import Outcome, Progress, ResultTable, Source
from orchestrator.core.mentions import files_named, is_named
from orchestrator.core.result import MOST_ROWS
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.databases import Database
from orchestrator.data.documents import is_document
from orchestrator.data.files import FileProcess
from orchestrator.data.notes import NOTES
from orchestrator.data.profiling import catalogue_of
from orchestrator.data.tables import is_table
from orchestrator.engine.step import StepContext
from orchestrator.errors import StepError, UnknownName, Unreadable
from orchestrator.models.relevance import Picker
from orchestrator.sandbox.folders import Folders
from orchestrator.sandbox.listing import Listing
from orchestrator.text import counted, one_line
from orchestrator.transcript.checkpoints import CheckpointStore

if TYPE_CHECKING:
    from orchestrator.data.sql.runner import Runner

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
        self._databases = {name: Database(name, each["url_env"]) for name, each in options.get("databases", {}).items()}
        self._process = FileProcess()

    @property
    def secrets(self) -> list[str]:
        return [secret for database in self._databases.values() for secret in database.secrets]

    async def prepare(self, folders: Folders) -> None:
        listing = await _listing(folders)
        if self._databases or any(map(is_table, listing.files())):
            await self._process.call(listing, self._outside(), None)
            await asyncio.to_thread(__import__, "orchestrator.data.sql.how")

    async def check(self) -> list[str]:
        """Lines for `orchestrator check`. Raises StepError if a database is out of reach."""
        lines = []
        for name, database in self._databases.items():
            try:
                found = database.file or counted(len((await database.profile())["tables"]), "table")
            except StepError as why:
                raise StepError(f"The database {name} cannot be used: {why}.") from None
            lines.append(f"database {name}: {found}")
        return lines

    async def databases(self, listing: Listing, report: Callable[[Progress], None]) -> dict[str, Any]:
        """Each one's profile, for the catalogue. One that cannot be reached has no tables, and says why."""
        profiles: dict[str, Any] = {}
        for name, database in self._databases.items():
            try:
                if file := database.file:
                    read = await catalogue_of(
                        listing, report, named=[str(file)], only_named=True, outside=self._outside()
                    )
                    profile = read.profiles[str(file)]
                    profiles[name] = {**profile, "tables": [table | {"path": str(file)} for table in profile["tables"]]}
                else:
                    profiles[name] = await database.profile(listing.unhide)
            except StepError as why:
                profiles[name] = {"tables": [], "unread": [str(why)], "is_down": True}
        return profiles

    async def schema(self, step: StepContext, room: int) -> dict[str, Any]:
        """The tables nearest to the step's task, in about `room` characters."""
        from orchestrator.data.sql.schema import schema_view

        question = step.task if step.request in step.task else f"{step.task}\n{step.request}"
        earlier = step.memory[-1][-1].content if step.memory else ""
        _, catalogue = await self._catalogue(step, f"{question}\n{earlier}")
        return await asyncio.to_thread(schema_view, catalogue, question, earlier, room, Picker(step.embedder))

    async def query(self, step: StepContext, text: str, timeout: float, *, is_final: bool = True) -> Outcome:
        """Run one SELECT in DuckDB's dialect. If a check objects, the outcome is `disputed`, and its warnings say why.

        Only a final query is kept for later steps, and explained in `how`.
        """
        from orchestrator.data.sql.checks import bad_joins, findings, other_readings
        from orchestrator.data.sql.display import as_message
        from orchestrator.data.sql.doubts import doubts_about, possible_causes

        target = self._process.folder / secrets.token_hex(8) if is_final else None
        try:
            runner = await self._runner(step, text, timeout)
            found = await runner.execute(runner.statement, max(MOST_ROWS, step.most_forks), target)
            if found.get("is_late"):
                late = f"The query timed out after {timeout:g} s. Raise the worker's `timeout` to allow more."
                return Outcome(error=late, failure="timeout")
            if found.get("is_too_large"):
                return Outcome(error=found["error"], failure="too_large")
            if "error" in found:
                cause = found["error"].partition("\n\nLINE")[0].partition("Candidate functions")[0]
                joins = [finding for scope in runner.query.scopes for finding in bad_joins(runner.query, scope)]
                raise runner.query.wrong_column() or StepError(
                    " ".join([*joins, one_line(cause, 400), *possible_causes(runner.query)])
                )
            doubts = await findings(runner, found["rows"])
            if is_final:
                doubts += await other_readings(runner)
                doubts += await doubts_about(runner)
        except StepError as error:
            return Outcome(error=str(error), missing=isinstance(error, UnknownName) and not is_final)
        if found["has_infinity"]:
            doubts.insert(0, "A division by zero gave no number, and is shown as a gap.")
        table = ResultTable(
            tuple(runner.query.labels(found["columns"])), tuple(map(tuple, found["rows"])), found["total_rows"]
        )
        outcome = Outcome(
            as_message(table), table=table, warnings=tuple(doubts), check="disputed" if doubts else "unchecked"
        )
        return await self._explained(step, runner, outcome, table, target) if target else outcome

    async def inspect(self, step: StepContext, text: str) -> dict[str, Any]:
        """Without running it: the query `repaired` of a small model's slips, and whether it `filters_nothing`."""
        from orchestrator.data.sql.query import Query
        from orchestrator.data.sql.repairs import lists_every_value, repaired

        try:
            query = Query(text, (await self._catalogue(step, text))[1])
        except StepError:
            return {"repaired": "", "filters_nothing": False}
        return {"repaired": repaired(query), "filters_nothing": lists_every_value(query)}

    async def documents(self, step: StepContext) -> list[str]:
        """The workspace's files that may be documents."""
        names = (await _listing(step.folders)).files()
        return [name for name in names if is_document(name) and name != NOTES]

    async def pages(self, step: StepContext, name: str) -> list[tuple[int | None, str]]:
        """A document's text, read inside the sandbox. Raises Unreadable."""
        listing = await _listing(step.folders)
        try:
            found = await self._process.call(listing, self._outside(), "pages", path=str(listing.root / name))
        except StepError as error:
            raise Unreadable(str(error)) from None
        if "error" in found:
            raise Unreadable(found["error"])
        return [(page, text) for page, text in found["pages"]]

    def cache(self, step: StepContext) -> Path:
        """A private folder for what is worked out from this workspace. It may be deleted between sessions."""
        return self._process.cache_for(step.folders.workspace)

    async def close(self) -> None:
        await self._process.close()
        for database in self._databases.values():
            await asyncio.to_thread(database.close)

    async def _catalogue(self, step: StepContext, text: str) -> tuple[Listing, Catalogue]:
        """A large file is read only if `text` names it, or if there is no other table."""
        listing, report = await _listing(step.folders), step.embedder.report
        files = [name for name in listing.files() if is_table(name)]
        named = [*files_named(text, files), *(name for name in files if is_named(_stem(name), text))]
        catalogue = await catalogue_of(listing, report, named=named)
        if files and not catalogue.tables:
            catalogue = await catalogue_of(listing, report, named=files)
        return listing, replace(catalogue, databases=await self.databases(listing, report))

    async def _runner(self, step: StepContext, text: str, timeout: float) -> "Runner":
        from sqlglot import exp

        from orchestrator.data.sql.query import Query
        from orchestrator.data.sql.runner import Runner

        listing, catalogue = await self._catalogue(step, text)
        for name, profile in catalogue.databases.items():
            if profile.get("is_down") and is_named(name, text.replace(".", " ")):
                raise StepError(f"The database {name} cannot be used: {profile['unread'][0]}.")
        query = Query(text, catalogue)
        sources = {name: (str(listing.root / table.path), table.part) for name, table in query.tables.items()}
        looked_up = (join.target for join in catalogue.joins if join.table.name in query.tables and join.target.path)
        sources |= {table.name: (str(listing.root / table.path), table.part) for table in looked_up}
        functions = [function.name for function in query.tree.find_all(exp.Anonymous)]

        async def execute(
            statement: str, rows: int, target: Path | None = None, options: Mapping[str, Any] | None = None
        ) -> Any:
            if query.database:
                return await self._databases[query.database].query(statement, functions, rows, timeout, target)
            given = {"query": statement, "sources": sources, "cache": str(self.cache(step)), "rows": rows}
            given["options"] = options or {}
            found = await self._process.call(
                listing, self._outside(), "query", timeout, **given, timeout=timeout, target=target and str(target)
            )
            if found.get("is_late") or found.get("is_too_large"):
                await self._process.free_memory()
            return found

        return Runner(query, execute)

    async def _explained(
        self, step: StepContext, runner: "Runner", outcome: Outcome, table: ResultTable, written: Path
    ) -> Outcome:
        from orchestrator.data.sql.display import as_data
        from orchestrator.data.sql.how import how
        from orchestrator.data.sql.names import names_behind

        query = runner.query
        if written.exists():
            table = replace(
                table, stored=await asyncio.to_thread(CheckpointStore(step.folders.session).put_file, written)
            )
            written.unlink()
        url_env = self._databases[query.database].url_env if query.database else ""
        first, newline, rest = outcome.output.partition("\n")
        whose = await names_behind(runner, table.rows)
        return replace(
            outcome,
            output=f"{first} ({whose}){newline}{rest}" if whose else outcome.output,
            table=replace(table, server_query=runner.statement if query.database else ""),
            sources=tuple(Source(name, each.path, each.part, url_env) for name, each in query.tables.items()),
            whole=as_data(table),
            is_cut=len(table.rows) < table.total_rows,
            how=tuple(await how(runner)),
        )

    def _outside(self) -> list[Path]:
        files: list[Path] = []
        for database in self._databases.values():
            with contextlib.suppress(StepError):
                if file := database.file:
                    files += filter(Path.exists, (Path(f"{file}{ending}") for ending in ("", "-wal", "-shm")))
        return files


def _stem(name: str) -> str:
    return PurePosixPath(name).name.partition(".")[0]


async def _listing(folders: Folders) -> Listing:
    return await asyncio.to_thread(folders.listing)
