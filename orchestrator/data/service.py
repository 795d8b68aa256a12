"""The query service: find the tables that a query names, run it on their engine, check it and explain it.

sqlglot is slow to import, so `data.sql` is imported only once there is a query.
"""

import asyncio
import contextlib
import importlib
import secrets
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from orchestrator.core.events import Outcome, Progress
from orchestrator.core.mentions import files_named, is_named
from orchestrator.data.cache import remove_old_workspaces, workspace_cache
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.documents import is_document
from orchestrator.data.engines import Engine, Statement
from orchestrator.data.engines.databases import Database
from orchestrator.data.engines.files import FileEngine
from orchestrator.data.made import Made, with_made
from orchestrator.data.notes import NOTES
from orchestrator.data.package import rules_for
from orchestrator.data.parts.series import of_series_named
from orchestrator.data.pool import Pool, reader_for
from orchestrator.data.profiling import catalogue_of
from orchestrator.data.tables import is_table
from orchestrator.data.workspace import listing_of
from orchestrator.errors import StepError, UnknownName, Unreadable
from orchestrator.models.relevance import Picker
from orchestrator.sandbox.folders import Folders
from orchestrator.sandbox.listing import Listing
from orchestrator.text import counted
from orchestrator.transcript.checkpoints import CheckpointStore

if TYPE_CHECKING:
    from orchestrator.data.sql.runner import Runner

Rows = tuple[Outcome, Path]  # a query's columns and sources, and the file of its rows


@dataclass(frozen=True, slots=True)
class Asker:
    """The conversation that a request comes from."""

    folders: Folders
    report: Callable[[Progress], None]
    made: Made = field(default_factory=Made)


class QueryService:
    def __init__(self, url_envs: Mapping[str, str]) -> None:
        """`url_envs` has, by each database's name, the variable that holds its URL."""
        self._databases = {name: Database(name, url_env) for name, url_env in url_envs.items()}
        self._pools: dict[Path, Pool] = {}  # by workspace. To hold one keeps its process alive between queries
        self._folder: Path | None = None

    @property
    def secrets(self) -> list[str]:
        found = []
        for database in self._databases.values():
            found += database.secrets
        return found

    async def prepare(self, folders: Folders) -> None:
        """The reader does its imports while this process does its own."""
        listing = await self._listing(folders)
        if self._databases or any(map(is_table, listing.files())):
            async with reader_for(listing, self._outside()):
                pass
            for module in ("answer", "schema"):
                await asyncio.to_thread(importlib.import_module, f"orchestrator.data.sql.{module}")

    async def check(self) -> list[str]:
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
        profiles = {}
        for name, database in self._databases.items():
            try:
                profiles[name] = await self._profile_of(database, listing, report)
            except StepError as why:
                profiles[name] = {"tables": [], "unread": [str(why)], "is_down": True}
            profiles[name] = profiles[name] | {"url_env": database.url_env}
        return profiles

    async def catalogue(self, asker: Asker, text: str) -> Catalogue:
        """With the large files that `text` names."""
        _, catalogue = await self._catalogue(asker, text)
        return catalogue

    async def schema(self, asker: Asker, question: str, earlier: str, room: int, picker: Picker) -> dict[str, Any]:
        """The tables nearest to `question` and to the `earlier` query, in about `room` characters."""
        _, catalogue = await self._catalogue(asker, f"{question}\n{earlier}")
        from orchestrator.data.sql.schema import schema_view

        return await asyncio.to_thread(schema_view, catalogue, question, earlier, room, picker)

    async def outline(self, asker: Asker, question: str, earlier: str, room: int, picker: Picker) -> dict[str, Any]:
        _, catalogue = await self._catalogue(asker, f"{question}\n{earlier}")
        from orchestrator.data.sql.short.outline import outline_of

        return await asyncio.to_thread(outline_of, catalogue, question, earlier, room, picker)

    async def query(self, asker: Asker, text: str, rows: int, timeout: float, *, is_final: bool) -> Outcome:
        """The outcome's table holds the first `rows`. Only a final query is stored whole, and explained."""
        from orchestrator.data.sql.answer import answered, explained
        from orchestrator.data.sql.private import for_models
        from orchestrator.data.sql.readings import with_other_readings

        target = self._own_folder() / secrets.token_hex(8) if is_final else None
        try:
            runner = await self._runner(asker, text, timeout)
            outcome = await answered(runner, rows, timeout, target)
        except StepError as error:
            return Outcome(error=str(error), missing=isinstance(error, UnknownName) and not is_final)
        table = outcome.table
        if target and table:
            if target.exists():
                store = CheckpointStore(asker.folders.session)
                table = replace(table, stored=await asyncio.to_thread(store.put_file, target))
                target.unlink()
            outcome = await explained(runner, _as_asked(outcome, text), table)
            outcome = await with_other_readings(runner, outcome, rows, timeout)
        return await asyncio.to_thread(for_models, runner.query, outcome, asker.folders.session)

    @contextlib.asynccontextmanager
    async def rows(self, asker: Asker, text: str, timeout: float) -> AsyncIterator[Rows | None]:
        """The file lasts for the block. None is for a query that names no database's table. Raises StepError."""
        from orchestrator.data.sql.answer import stored_whole
        from orchestrator.data.sql.query import names_database

        _, catalogue = await self._catalogue(asker, text)
        if not names_database(text, catalogue):
            yield None
            return
        target = self._own_folder() / secrets.token_hex(8)
        try:
            runner = await self._runner(asker, text, timeout, shows_private=False)
            yield _as_asked(await stored_whole(runner, target), text), target
        finally:
            target.unlink(missing_ok=True)

    async def rival(self, asker: Asker, text: str, chosen: str, rows: int, timeout: float) -> Outcome:
        """Its `readings` hold that of `text`, with how it differs from the query `chosen`, unless it does not run."""
        from orchestrator.data.sql.private import reading_for_models
        from orchestrator.data.sql.query import Query
        from orchestrator.data.sql.readings import rival_reading

        try:
            runner = await self._runner(asker, text, timeout)
            beside = Query(chosen, runner.query.catalogue)
        except StepError:
            return Outcome()
        reading = await rival_reading(runner, beside, rows, timeout)
        return Outcome(readings=(reading_for_models(beside, reading),) if reading else ())

    async def inspect(self, asker: Asker, text: str) -> dict[str, Any]:
        from orchestrator.data.sql.query import Query
        from orchestrator.data.sql.repairs import lists_every_value, repaired
        from orchestrator.data.sql.short.joins import completed
        from orchestrator.data.sql.short.names import Names

        try:
            _, catalogue = await self._catalogue(asker, text)
            whole = completed(text, Names(catalogue))
            query = Query(whole, catalogue)
        except StepError:
            return {"repaired": "", "filters_nothing": False}
        best = repaired(query) or whole
        return {"repaired": "" if best == text else best, "filters_nothing": lists_every_value(query)}

    async def documents(self, folders: Folders) -> list[str]:
        listing = await self._listing(folders)
        rules = rules_for(listing)
        names = [name for name in listing.files() if is_document(name) and name != NOTES]
        return [name for name in names if not rules.private_of(listing.root / name)]

    async def pages(self, folders: Folders, name: str) -> list[tuple[int | None, str]]:
        listing = await self._listing(folders)
        try:
            found = await FileEngine(listing, self._outside()).pages(name)
        except StepError as error:
            raise Unreadable(str(error)) from None
        if "error" in found:
            raise Unreadable(found["error"])
        return [(page, text) for page, text in found["pages"]]

    def cache(self, workspace: Path) -> Path:
        return workspace_cache(workspace) or self._own_folder()

    async def close(self) -> None:
        pools, self._pools = self._pools, {}
        folder, self._folder = self._folder, None
        for pool in pools.values():
            await pool.let_go()
        if folder:
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
        if pools:
            await asyncio.to_thread(remove_old_workspaces)
        for database in self._databases.values():
            await asyncio.to_thread(database.close)

    async def _listing(self, folders: Folders) -> Listing:
        if folders.workspace not in self._pools:
            self._pools[folders.workspace] = Pool.hold(folders.workspace)
        return await listing_of(folders)

    async def _catalogue(self, asker: Asker, text: str) -> tuple[Listing, Catalogue]:
        """A large file is read only if `text` names it, or if there is no other table."""
        listing = await self._listing(asker.folders)
        files = [name for name in listing.files() if is_table(name)]
        named = list(files_named(text, files))
        named += [name for name in files if is_named(_stem(name), text)]
        named += of_series_named(files, text)
        catalogue = await catalogue_of(listing, asker.report, named=named)
        if files and not catalogue.tables:
            catalogue = await catalogue_of(listing, asker.report, named=files)
        catalogue = catalogue.for_text(text)
        catalogue = replace(catalogue, databases=await self.databases(listing, asker.report))
        return listing, await with_made(catalogue, listing, asker.folders, asker.made, text)

    async def _profile_of(self, database: Database, listing: Listing, report: Callable[[Progress], None]) -> Any:
        if database.file is None:
            return await database.profile(listing.unhide)
        path = str(database.file)
        catalogue = await catalogue_of(listing, report, named=[path], only_named=True, outside=self._outside())
        profile = catalogue.profiles[path]
        return {**profile, "tables": [table | {"path": path} for table in profile["tables"]]}

    async def _runner(self, asker: Asker, text: str, timeout: float, *, shows_private: bool = True) -> "Runner":
        from orchestrator.data.engines.combined import CombinedEngine
        from orchestrator.data.sql.private import with_safe_error
        from orchestrator.data.sql.query import Query
        from orchestrator.data.sql.runner import Runner

        listing, catalogue = await self._catalogue(asker, text)
        for name, profile in catalogue.databases.items():
            if profile.get("is_down") and is_named(name, text.replace(".", " ")):
                raise StepError(f"The database {name} cannot be used: {profile['unread'][0]}.")
        query = Query(text, catalogue)
        files = FileEngine(listing, self._outside())
        engine: Engine = CombinedEngine(self._databases, files, shows_private) if self._databases else files

        async def execute(
            statement: str, rows: int, target: Path | None = None, options: Mapping[str, Any] | None = None
        ) -> dict[str, Any]:
            found = await engine.run(Statement(statement, query, rows, timeout, target, options or {}))
            return with_safe_error(query, found)

        return Runner(query, execute, asker.folders.read)

    def _outside(self) -> list[Path]:
        """The files of the SQLite databases, which may lie beyond the workspace."""
        files = []
        for database in self._databases.values():
            with contextlib.suppress(StepError):
                if database.file:
                    files += [Path(f"{database.file}{ending}") for ending in ("", "-wal", "-shm")]
        return [file for file in files if file.exists()]

    def _own_folder(self) -> Path:
        if self._folder is None:
            self._folder = Path(tempfile.mkdtemp(prefix="orchestrator-")).resolve()
        return self._folder


def _as_asked(outcome: Outcome, text: str) -> Outcome:
    """An exported program finds a plan by its query as it was written."""
    return replace(outcome, server_plans=tuple(replace(plan, asked=text) for plan in outcome.server_plans))


def _stem(name: str) -> str:
    return PurePosixPath(name).name.partition(".")[0]
