"""The engine for the workspace's files: DuckDB, in a reader process."""

import asyncio
import secrets
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.data.engines import Statement
from orchestrator.data.pool import reader_for
from orchestrator.data.reader_process import FILE_SECONDS, ReaderDied, ReaderProcess
from orchestrator.data.tables import Table
from orchestrator.errors import StepError
from orchestrator.sandbox.listing import Listing


@dataclass(frozen=True, slots=True)
class FileEngine:
    listing: Listing
    outside: Sequence[Path]  # files of databases that lie beyond the workspace

    async def run(self, statement: Statement, fetched: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """`fetched` has the rows of servers' tables, as Arrow."""
        handed = {**(fetched or {}), **_made_in(statement)}
        async with self._reader(statement.timeout) as reader, _handed(reader, handed) as places:
            written = reader.folder / "result.parquet"
            found: dict[str, Any] = await reader.do(
                "query",
                query=statement.text,
                sources=self._sources(statement),
                rows=statement.rows,
                timeout=statement.timeout,
                target=str(written) if statement.target else None,
                options=statement.options,
                fetched=places,
            )
            if found.get("is_late") or found.get("is_too_large"):
                reader.retire()
            if statement.target and written.exists():
                await _hand_over(reader, written, statement.target)
        return found

    async def pages(self, name: str) -> dict[str, Any]:
        """A document's `pages`, or an `error`."""
        async with self._reader() as reader:
            return dict(await reader.do("pages", path=str(self.listing.root / name)))

    @asynccontextmanager
    async def _reader(self, seconds: float = 0) -> AsyncIterator[ReaderProcess]:
        """For a job that may take `seconds` once its files are read."""
        try:
            async with reader_for(self.listing, self.outside) as reader, asyncio.timeout(FILE_SECONDS + seconds):
                yield reader
        except TimeoutError:
            raise StepError("The files could not be read. The reader stopped answering.") from None
        except ReaderDied as why:
            raise StepError(f"The files could not be read. The reader stopped: {why}.") from None

    def _sources(self, statement: Statement) -> dict[str, tuple[Any, ...]]:
        sources = {}
        for name, table in _tables_for(statement).items():
            if table.path and not table.held_in:
                sources[name] = table.as_source.for_reader(str(self.listing.root))
        return sources


def _tables_for(statement: Statement) -> dict[str, Table]:
    """The query's tables, and those in which its checks may look a key up."""
    query = statement.query
    tables = dict(query.tables)
    for join in query.catalogue.joins:
        if join.table.name in query.tables and join.target.path:
            tables[join.target.name] = join.target
    return tables


def _made_in(statement: Statement) -> dict[str, Path]:
    """The rows of the session's own tables that it may name."""
    text = statement.text.lower()
    return {name: Path(each.held_in) for name, each in _tables_for(statement).items() if each.held_in and name in text}


@asynccontextmanager
async def _handed(reader: ReaderProcess, tables: Mapping[str, Any]) -> AsyncIterator[dict[str, str]]:
    """Each table's file, which is gone before another conversation borrows the reader."""
    places = {name: reader.folder / f"{secrets.token_hex(8)}.arrow" for name in tables}
    try:
        for name, place in places.items():
            await asyncio.to_thread(_write, tables[name], place)
        yield {name: str(place) for name, place in places.items()}
    finally:
        for place in places.values():
            place.unlink(missing_ok=True)


def _write(table: Any, place: Path) -> None:
    """`table` is in memory, or is the path of a file."""
    from pyarrow import feather

    try:
        if isinstance(table, Path):
            shutil.copyfile(table, place)
        else:
            with place.open("xb") as file:
                feather.write_feather(table, file, compression="uncompressed")
    except OSError as error:
        raise StepError(f"The rows could not be set down for the query: {error.strerror or error}.") from None


async def _hand_over(reader: ReaderProcess, written: Path, target: Path) -> None:
    try:
        await asyncio.to_thread(shutil.move, written, target)
    except BaseException:
        reader.retire()  # or its next borrower could take the file for their own result
        raise
