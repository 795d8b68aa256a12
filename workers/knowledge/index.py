"""One SQLite file of documents, their passages, a full-text index and a vector for each passage."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.plugin import StepError
from orchestrator.workers.knowledge.reading import Passage

if TYPE_CHECKING:
    from numpy.typing import NDArray

FORMAT = 1
APPLICATION = 0x4F524B42  # "ORKB", which tells our files from other databases

_SCHEMA = (
    "create table meta (name text primary key, value) without rowid",
    "create table documents (id integer primary key, source text unique, title text, version text)",
    "create table passages (id integer primary key autoincrement, document integer, page integer, text text)",
    "create index passages_by_document on passages (document)",
    "create table vectors (id integer primary key, vector blob not null)",  # little-endian float32
    "create virtual table words using fts5 (text, content=passages, content_rowid=id, tokenize='porter unicode61')",
    f"pragma application_id = {APPLICATION}",
    f"pragma user_version = {FORMAT}",
)


class Index:
    """Each call opens its own connection, so threads and processes can share a file."""

    def __init__(self, path: Path, embedder: str, *, create: bool = False) -> None:
        self.path = path
        if not create and not path.is_file():
            raise StepError(
                f"There is no knowledge base at {path}. Make it with: orchestrator ingest PATH --index {path.name}"
            )
        if create:
            with contextlib.suppress(OSError):  # opening it says what is wrong
                path.parent.mkdir(parents=True, exist_ok=True)
        with self.connection() as database:
            if create:
                database.execute("begin immediate")
                if not database.execute("select count(*) from sqlite_master").fetchone()[0]:
                    for statement in _SCHEMA:
                        database.execute(statement)
                    database.execute("insert into meta values ('embedder', ?), ('changes', random())", (embedder,))
            if database.execute("pragma application_id").fetchone()[0] != APPLICATION:
                raise StepError(f"{path} is not a knowledge base, and was left as it is. Name another --index.")
            if (version := database.execute("pragma user_version").fetchone()[0]) > FORMAT:
                raise StepError(
                    f"{path} has format {version}, and this release reads up to {FORMAT}. Upgrade Orchestrator."
                )
            if (
                own := database.execute("select value from meta where name = 'embedder'").fetchone()[0]
            ) != embedder and (create or embedder != "none"):
                raise StepError(
                    f"{path} was built with the embedding model {own}, not {embedder}. "
                    "Use that one, or ingest into a new file."
                )

    @contextlib.contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """What is done inside is one transaction, once it has begun."""
        try:
            with contextlib.closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                yield database
        except sqlite3.OperationalError as error:
            raise OSError(f"Cannot use {self.path}: {error}. Check its folder and the free space.") from None
        except sqlite3.DatabaseError as error:
            raise StepError(f"{self.path} is not a knowledge base ({error}). Name another --index.") from None

    def versions(self) -> dict[str, str]:
        """By source."""
        with self.connection() as database:
            return dict(database.execute("select source, version from documents"))

    def version_of(self, source: str) -> str:
        with self.connection() as database:
            return str(
                (database.execute("select version from documents where source = ?", (source,)).fetchone() or [""])[0]
            )

    def put(self, source: str, title: str, version: str, passages: Sequence[Passage], vectors: "NDArray[Any]") -> None:
        """Add a document or replace it, wholly or not at all."""
        with self.connection() as database:
            database.execute("begin immediate")
            self.check_width(database, vectors.shape[1])
            _remove(database, source)
            document = database.execute(
                "insert into documents values (null, ?, ?, ?)", (source, title, version)
            ).lastrowid
            for passage, vector in zip(passages, vectors, strict=True):
                row = database.execute(
                    "insert into passages values (null, ?, ?, ?)", (document, passage.page, passage.text)
                )
                database.execute("insert into words (rowid, text) values (?, ?)", (row.lastrowid, passage.text))
                database.execute("insert into vectors values (?, ?)", (row.lastrowid, vector.astype("<f4").tobytes()))

    def remove(self, source: str) -> None:
        with self.connection() as database:
            database.execute("begin immediate")
            _remove(database, source)

    def check_width(self, database: sqlite3.Connection, width: int) -> None:
        """An endpoint can serve another model under the same name."""
        stored = database.execute("select length(vector) / 4 from vectors limit 1").fetchone()
        if stored and stored[0] != width:
            raise StepError(
                f"{self.path} was built with another embedding model: it has {stored[0]} dimensions, not {width}."
            )


def _remove(database: sqlite3.Connection, source: str) -> None:
    own = "from passages where document = (select id from documents where source = ?)"
    database.execute(f"insert into words (words, rowid, text) select 'delete', id, text {own}", (source,))
    database.execute(f"delete from vectors where id in (select id {own})", (source,))
    database.execute(f"delete {own}", (source,))
    database.execute("delete from documents where source = ?", (source,))
    database.execute("update meta set value = random() where name = 'changes'")  # tells searchers to load again
