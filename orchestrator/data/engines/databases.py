"""The databases that a team names. Their URLs stay in this process: no sandbox, prompt or error is given one."""

import asyncio
import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from orchestrator.data.engines import Statement, description
from orchestrator.data.engines.mysql import MySQL
from orchestrator.data.engines.postgres import Postgres
from orchestrator.data.engines.servers import Dialect, DividedByZero, Link, ServerError, StoredTable, TimedOut
from orchestrator.data.readers import cells, server_rows
from orchestrator.data.tables import Table
from orchestrator.errors import StepError
from orchestrator.text import one_line

if TYPE_CHECKING:
    from sqlglot import exp

    from orchestrator.data.engines.translation.selects import Translation

MOST_FETCHED = 100_000  # rows of a result
FRESH_SECONDS = 300  # how long a server's catalogue is used before it is read again
_CONNECT_SECONDS = 5
_SERVERS: dict[str, type[Postgres | MySQL]] = {
    "postgresql": Postgres,
    "postgres": Postgres,
    "mysql": MySQL,
    "mariadb": MySQL,
}
_BY_ZERO = "The query divides by zero. To get a gap there, write the division as a / nullif(b, 0)."
_Found = TypeVar("_Found")


class Database:
    """The engine for a server. Everything but `secrets` raises StepError if it cannot be used."""

    def __init__(self, name: str, url_env: str) -> None:
        self.name, self.url_env = name, url_env
        self.zone = "UTC"  # in which the server counts days
        self._server: Postgres | MySQL | None = None
        self._engine: Any = None
        self._dialect: Dialect | None = None
        self._stored: dict[str, StoredTable] = {}  # by their `part`
        self._opening = threading.Lock()
        self._unhide: Sequence[str] = ()
        self._profile: tuple[float, dict[str, Any]] | None = None

    @property
    def secrets(self) -> list[str]:
        text = os.environ.get(self.url_env, "")
        try:
            url = self._url()
        except StepError:
            return [text] if text else []
        password = url.password or url.query.get("password")
        return [text, str(password)] if password else []

    @property
    def file(self) -> Path | None:
        """SQLite has no server, so it is read as any other file is."""
        url = self._url()
        if url.get_backend_name() != "sqlite":
            return None
        file = Path((url.database or "").removeprefix("file:")).expanduser().resolve()
        if not file.is_file():
            raise StepError(f"{self.url_env} names {file}, which is not a file")
        return file

    async def profile(self, unhide: Sequence[str] = ()) -> dict[str, Any]:
        """Of a server, in the form that files are described in."""

        def read(link: Link) -> dict[str, Any]:
            stored = link.tables()
            self.zone = link.zone
            found = description.describe(link, stored, self.name, unhide)
            self._dialect, self._stored = link.dialect, {table.part: table for table in stored}
            return found | {"unread": [self._cause(why) for why in found["unread"]]}

        if self._profile is None or time.monotonic() > self._profile[0] + FRESH_SECONDS or unhide != self._unhide:
            try:
                found = await self._within_transaction(description.PROFILE_SECONDS, read)
            except ServerError as error:
                raise StepError(self._cause(error)) from None
            self._unhide, self._profile = unhide, (time.monotonic(), found)
        return self._profile[1]

    def has_zone(self, table: Table, column: str) -> bool:
        stored = self._stored[table.part].column(column)
        return stored is not None and stored.kind == "zoned"

    def obstacle(self, node: "exp.Expr", tables: Mapping[str, Table]) -> str | None:
        """The first construct that keeps `node` from running here with DuckDB's meaning, if there is one.

        `node` is a query whose columns are qualified, as in `Query.tree`, or a filter on the only one of `tables`.
        """
        from sqlglot import exp

        from orchestrator.data.engines.translation.values import Untranslatable

        is_filter = not isinstance(node, exp.Query)
        if is_filter:
            (name,) = tables
            alias = next((column.table for column in node.find_all(exp.Column)), name)
            node = exp.select("1").from_(exp.table_(name, quoted=True, alias=alias)).where(node)
        try:
            self.translate(node, tables, may_fail=not is_filter)
        except Untranslatable as construct:
            return str(construct)
        return None

    def translate(self, tree: "exp.Expr", tables: Mapping[str, Table], *, may_fail: bool = True) -> "Translation":
        """Raises Untranslatable. `tables` come from the latest `profile`."""
        from orchestrator.data.engines.translation.queries import translated

        assert self._dialect
        own = {name: table for name, table in tables.items() if table.source == self.name and not table.path}
        return translated(tree, own, self._stored, self._dialect, may_fail=may_fail)

    async def fetch(self, select: "exp.Expr", tables: Mapping[str, Table], most: int, timeout: float) -> Any:
        """The rows of a query that has no `obstacle`, as an Arrow table. If there are over `most`, it has one more.

        Raises TimeoutError if the server takes too long.
        """
        translation = self.translate(select, tables)

        def read(link: Link) -> Any:
            rows = link.rows(translation.first(most + 1))
            return server_rows.table_of(rows, translation.names, translation.kinds, link.zone)

        try:
            return await self._within_transaction(timeout, read)
        except TimedOut:
            raise TimeoutError from None
        except ServerError as error:
            raise StepError(f"The database {self.name} gave an error: {self._cause(error)}.") from None

    async def run(self, statement: Statement) -> dict[str, Any]:
        """An error has an `obstacle` if DuckDB could still work the result out from the server's rows."""
        from orchestrator.data.engines.translation.queries import tree_of
        from orchestrator.data.engines.translation.values import Untranslatable

        try:
            translation = self.translate(tree_of(statement), statement.query.tables)
        except Untranslatable as construct:
            return {"error": f"The database {self.name} cannot work out {construct}.", "obstacle": str(construct)}
        try:
            return await self._within_transaction(statement.timeout, lambda link: _result(link, translation, statement))
        except DividedByZero:
            return {"error": _BY_ZERO, "obstacle": "a division by zero"}
        except ServerError as error:
            return {"error": self._cause(error), "is_late": isinstance(error, TimedOut)}

    def close(self) -> None:
        if self._engine:
            self._engine.dispose()
        if self._server:
            self._server.close()

    async def _within_transaction(self, timeout: float, work: Callable[[Link], _Found]) -> _Found:
        """In a thread. If this is cancelled, so is the server's statement."""
        running: list[Link] = []
        is_cancelled = threading.Event()

        def call() -> _Found:
            with self._transaction(timeout) as link:
                running.append(link)
                try:
                    if is_cancelled.is_set():
                        raise ServerError("it was cancelled")
                    return work(link)
                finally:
                    running.clear()

        try:
            return await asyncio.to_thread(call)
        except asyncio.CancelledError:
            is_cancelled.set()
            for link in list(running):
                with contextlib.suppress(Exception):
                    await asyncio.to_thread(link.cancel)
            raise

    def _url(self) -> Any:
        import sqlalchemy

        text = os.environ.get(self.url_env, "").strip()
        if not text:
            raise StepError(f"the variable {self.url_env} is not set. Set it to the database's URL")
        try:
            url = sqlalchemy.make_url(text)
        except (sqlalchemy.exc.ArgumentError, ValueError):
            url = None
        # An unescaped @ in a password would put the rest of it into the host's name, and so into errors.
        if url is None or "@" in (url.host or ""):
            raise StepError(
                f"{self.url_env} is no URL like postgresql://user:password@host/name. Write @ in a password as %40"
            )
        if url.get_backend_name() not in (*_SERVERS, "sqlite"):
            raise StepError(
                f"{self.url_env} names {url.get_backend_name()}. Only PostgreSQL, MySQL, MariaDB and SQLite can be used"
            )
        return url

    @contextlib.contextmanager
    def _transaction(self, timeout: float) -> Iterator[Link]:
        """It is read-only, and is always rolled back."""
        import sqlalchemy

        try:
            server = self._open()
            with self._connect() as connection, server.link(connection, timeout) as link:
                yield link
        except sqlalchemy.exc.SQLAlchemyError as error:
            original = getattr(error, "orig", None) or error
            cause = self._cause(original.args[-1] if original.args else original)
            raise StepError(f"{cause}. Check the server, and {self.url_env}") from None

    def _connect(self) -> Any:
        try:
            return self._engine.connect()
        except (TypeError, ValueError, OSError) as error:  # PyMySQL takes the URL's options as its arguments
            raise self._wrong_option(error) from None

    def _wrong_option(self, error: Exception) -> StepError:
        return StepError(f"{self.url_env} has an option that the driver cannot use: {self._cause(error)}")

    def _open(self) -> Postgres | MySQL:
        import sqlalchemy

        with self._opening:
            if self._server:
                return self._server
            url = self._url()
            server = _SERVERS[url.get_backend_name()]()
            try:
                self._engine = sqlalchemy.create_engine(
                    url.set(drivername=server.driver),
                    connect_args=server.settings(_CONNECT_SECONDS),
                    pool_pre_ping=True,
                )
            except ImportError:
                raise StepError(f"{server.title} needs a driver. {server.advice}") from None
            except ValueError as error:
                raise self._wrong_option(error) from None
            self._server = server
            return server

    def _cause(self, error: object) -> str:
        text = str(error)
        for secret in self.secrets:
            text = text.replace(secret, "[secret]")
        return one_line(text, 400).rstrip(".")


def _result(link: Link, translation: "Translation", statement: Statement) -> dict[str, Any]:
    from pyarrow import parquet

    most = MOST_FETCHED if statement.target else statement.rows
    rows = link.rows(translation.first(most + 1))
    total = len(rows)
    if total > most:
        rows = rows[: statement.rows]
        total = link.rows(f"SELECT count(*) FROM ({translation.text}) AS result")[0][0]
    numbers = [str(number) for number in range(len(translation.kinds))]
    table = server_rows.table_of(rows, numbers, translation.kinds, link.zone)
    if statement.target and total <= most:
        parquet.write_table(table, statement.target)
    first = [column.to_pylist() for column in table.slice(0, statement.rows).columns]
    found = cells.result_of(list(translation.names), list(zip(*first, strict=True)), total)
    return found | {"server_query": translation.text}
