"""The databases that a team names. Their URLs stay in this process: no sandbox, prompt or error is given one."""

import asyncio
import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from orchestrator.data.engines import Statement, postgres
from orchestrator.data.readers import cells
from orchestrator.errors import StepError
from orchestrator.text import one_line

MOST_FETCHED = 100_000  # rows of a result
FRESH_SECONDS = 300  # how long a server's catalogue is used before it is read again
_CONNECT_SECONDS = 5


class Database:
    """The engine for a server. Everything but `secrets` raises StepError if it cannot be used."""

    def __init__(self, name: str, url_env: str) -> None:
        self.name, self.url_env = name, url_env
        self._engine: Any = None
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

        def read() -> dict[str, Any]:
            with self._transaction(postgres.PROFILE_SECONDS) as connection:
                return postgres.describe(connection, self.name, unhide)

        if self._profile is None or time.monotonic() > self._profile[0] + FRESH_SECONDS or unhide != self._unhide:
            self._unhide = unhide
            self._profile = time.monotonic(), await asyncio.to_thread(read)
        return self._profile[1]

    async def run(self, statement: Statement) -> dict[str, Any]:
        running: list[Any] = []  # the connection, once there is one to cancel
        try:
            return await asyncio.to_thread(self._run, statement, running)
        except asyncio.CancelledError:
            for server in running:
                with contextlib.suppress(Exception):
                    await asyncio.to_thread(server.cancel_safe, timeout=2)
            raise

    def close(self) -> None:
        if self._engine:
            self._engine.dispose()

    def _run(self, statement: Statement, running: list[Any]) -> dict[str, Any]:
        from sqlglot import exp

        # These are the functions that DuckDB does not have.
        functions = [function.name for function in statement.query.tree.find_all(exp.Anonymous)]
        most = MOST_FETCHED if statement.target else statement.rows
        with self._transaction(statement.timeout) as connection:
            import psycopg

            server = connection.connection.driver_connection
            running.append(server)
            try:
                unsafe = postgres.with_side_effects(server, functions)
                if unsafe:
                    return {"error": f"{unsafe[0]} may have side effects, so it is not called.", "is_late": False}
                columns, fetched, total = postgres.fetch(server, statement.text, most)
            except psycopg.Error as error:
                return {"error": self._cause(error), "is_late": isinstance(error, psycopg.errors.QueryCanceled)}
        if statement.target and total <= most:
            _store(fetched, len(columns), statement.target)
        return cells.result_of(columns, fetched[: statement.rows], total)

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
        if url.get_backend_name() not in ("postgresql", "postgres", "sqlite"):
            raise StepError(f"{self.url_env} names {url.get_backend_name()}. Only PostgreSQL and SQLite can be used")
        return url

    @contextlib.contextmanager
    def _transaction(self, timeout: float) -> Iterator[Any]:
        """It is read-only, and is always rolled back."""
        import sqlalchemy

        try:
            url = self._url().set(drivername="postgresql+psycopg")
            settings = {"connect_timeout": _CONNECT_SECONDS, "prepare_threshold": None}
            self._engine = self._engine or sqlalchemy.create_engine(url, connect_args=settings, pool_pre_ping=True)
            with self._engine.connect() as connection:
                connection.exec_driver_sql("SET TRANSACTION READ ONLY")
                connection.exec_driver_sql(f"SET LOCAL statement_timeout = {max(1, round(timeout * 1000))}")
                yield connection
        except ImportError:
            raise StepError("PostgreSQL needs a driver. Run: pip install 'psycopg[binary]'") from None
        except sqlalchemy.exc.SQLAlchemyError as error:
            cause = self._cause(getattr(error, "orig", None) or error)
            raise StepError(f"{cause}. Check the server, and {self.url_env}") from None

    def _cause(self, error: BaseException) -> str:
        text = str(error).partition("\nLINE ")[0]
        for secret in self.secrets:
            text = text.replace(secret, "[secret]")
        return one_line(text, 400).rstrip(".")


def _store(rows: list[Any], width: int, target: Path) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    columns = {}
    for number in range(width):
        values = [row[number] for row in rows]
        try:
            columns[str(number)] = pa.array(values)
        except (pa.ArrowException, TypeError):
            columns[str(number)] = pa.array(None if value is None else str(value) for value in values)
    parquet.write_table(pa.table(columns), target)
