"""The tables that a session has made: those of the files that it wrote, and its steps' results.

Conversations share a reader process, which sees no session. So it is handed a copy of each file once, and gives back
a description and the rows as Arrow. Those are kept in the session, and handed in for one statement at a time.
"""

import asyncio
import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from orchestrator.core.elements import as_text
from orchestrator.core.identity import identity_of
from orchestrator.core.mentions import is_named
from orchestrator.core.named_results import NamedResult
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.naming import with_names
from orchestrator.data.package import reader_digest
from orchestrator.data.pool import reader_for
from orchestrator.data.reader_process import FILE_SECONDS, ReaderDied
from orchestrator.data.tables import Table, is_table, table_from
from orchestrator.errors import StepError
from orchestrator.sandbox.folders import Folders
from orchestrator.sandbox.listing import Listing
from orchestrator.text import one_line
from orchestrator.transcript.checkpoints import CheckpointStore, copy_regular, open_regular

FOLDER = "tables"  # in the session's. It may be deleted
MOST_FILES = 20  # the latest, beside those that are named
LARGEST_UNNAMED = 30_000_000  # bytes
_DESCRIPTION = "tables.json"


@dataclass(frozen=True, slots=True)
class Made:
    """What one who asks may use, beside the workspace."""

    files: Sequence[str] = ()  # the latest last
    results: Mapping[str, NamedResult] = field(default_factory=dict)  # one joins the catalogue where it is named
    mentions: str = ""  # text that names what is wanted
    offers_all_files: bool = True  # if not, only those that are named, unless there is no other table


async def with_made(catalogue: Catalogue, listing: Listing, folders: Folders, made: Made, text: str) -> Catalogue:
    """A table of the workspace never loses its name to one of these."""
    if not (made.files or made.results):
        return catalogue
    text = f"{text}\n{made.mentions}"
    taken = {table.name.rpartition(".")[2] for table in catalogue.every_table}
    gathered = _latest_gathered(made.results, text)
    results = []
    for name, result in made.results.items():
        if name not in taken and (name in gathered or _is_mentioned(name, text)):
            results.append(await _table_of_result(name, result, listing, folders))

    written: list[Table] = []
    for file in _files_to_read(made.files, folders, text):
        written += await _tables_of_file(file, listing, folders)
    written = with_names(written, taken | made.results.keys())
    if catalogue.tables and not made.offers_all_files:
        written = [table for table in written if _is_mentioned(table.name, text) or is_named(table.source, text)]
    return replace(catalogue, made=(*written, *results))


def _latest_gathered(results: Mapping[str, NamedResult], text: str) -> list[str]:
    """A table that was gathered from documents is in no file, so the latest is offered even if nothing names it."""
    gathered = [result for result in results.values() if result.outcome.table and result.outcome.table.is_joined]
    if not gathered:
        return []
    is_named_already = any(each is gathered[-1] and _is_mentioned(name, text) for name, each in results.items())
    return [] if is_named_already else [gathered[-1].name]


def _is_mentioned(name: str, text: str) -> bool:
    return is_named(name, text.replace(".", " "))


def _files_to_read(names: Sequence[str], folders: Folders, text: str) -> list[str]:
    """A changed copy of one of the user's files is not among them, as queries read the user's own."""
    sizes = {}
    for name in filter(is_table, names):
        path = folders.files / name
        if path.is_file() and not path.is_symlink() and not os.path.lexists(folders.workspace / name):
            sizes[name] = path.stat().st_size
    latest = [name for name in sizes if sizes[name] <= LARGEST_UNNAMED][-MOST_FILES:]
    return [name for name in sorted(sizes) if name in latest or _is_mentioned(PurePosixPath(name).stem, text)]


async def _tables_of_file(name: str, listing: Listing, folders: Folders) -> list[Table]:
    """None, if it cannot be read as a table."""
    file = folders.files / name
    try:
        place = _place(folders, name, identity_of(file.lstat()), listing.unhide)
        found = await _described(place, listing, "hold file", file.name, partial(copy_regular, file))
    except OSError:
        return []
    tables = []
    for number, each in enumerate(found):
        table = table_from(each, name)
        doubts = [replace(doubt, others=()) for doubt in table.doubts]  # no reading of it could be remembered
        rows = str(place / f"{number}.arrow")
        tables.append(replace(table, doubts=doubts, held_in=rows, comment="written in this session"))
    return tables


async def _table_of_result(name: str, result: NamedResult, listing: Listing, folders: Folders) -> Table:
    outcome = result.outcome
    place = _place(folders, f"step {result.key}", outcome.table, outcome.items, outcome.value)
    try:
        found = await _described(place, listing, "hold result", "0.arrow", partial(_write, result, folders.session))
    except OSError:
        found = []
    if not found:
        raise StepError(f"The rows of {name} are not kept. Query the tables that it came from.")
    comment = f"the result of: {one_line(result.task, 150)}"
    return replace(table_from(found[0], name), name=name, held_in=str(place / "0.arrow"), comment=comment)


def _write(result: NamedResult, session: Path, target: Path) -> None:
    from pyarrow import feather

    feather.write_feather(_rows_of(result, session), target, compression="uncompressed")


def _rows_of(result: NamedResult, session: Path) -> Any:
    """As Arrow. A list has the column `item`, and a text the column `text`. Raises OSError if they were not kept."""
    import pyarrow as pa
    from pyarrow import parquet

    table, outcome = result.table, result.outcome
    if table is None and outcome.items is not None:
        return pa.table({"item": pa.array(outcome.items, pa.string())})
    if table is None:
        return pa.table({"text": [outcome.value]})
    try:
        with open_regular(CheckpointStore(session).path(table.stored)) as file:
            return parquet.read_table(file).rename_columns(list(table.columns))
    except OSError:
        if len(table.rows) < table.total_rows:
            raise
    columns = [_column([row[place] for row in table.rows]) for place in range(len(table.columns))]
    return pa.table(columns, list(table.columns))


def _column(cells: list[Any]) -> Any:
    import pyarrow as pa

    with contextlib.suppress(pa.ArrowException, OverflowError):
        column = pa.array(cells)
        if not pa.types.is_null(column.type):
            return column
    return pa.array([None if cell is None else as_text(cell) for cell in cells], pa.string())


def _place(folders: Folders, what: str, *version: Any) -> Path:
    return folders.session / FOLDER / f"{_digest(what)}.{_digest(reader_digest(), version)}"


def _digest(*parts: Any) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


async def _described(
    place: Path, listing: Listing, job: str, name: str, write: Callable[[Path], None]
) -> list[dict[str, Any]]:
    """From `place`, which is filled if need be. `write` makes the file that the reader is handed, as `name`."""
    if not (place / _DESCRIPTION).exists():
        async with reader_for(listing) as reader:
            with tempfile.TemporaryDirectory(dir=reader.folder, ignore_cleanup_errors=True) as folder:
                handed = Path(folder, name)
                await asyncio.to_thread(write, handed)
                try:
                    async with asyncio.timeout(FILE_SECONDS):
                        found = await reader.do(job, path=str(handed))
                except (ReaderDied, TimeoutError):
                    found = []
                await asyncio.to_thread(_keep, found, handed.parent, place)
    return list(json.loads((place / _DESCRIPTION).read_bytes()))


def _keep(found: list[dict[str, Any]], source: Path, place: Path) -> None:
    """It appears whole or not at all, and replaces older versions."""
    place.parent.mkdir(exist_ok=True)
    for old in place.parent.glob(f"{place.stem}.*"):
        if old != place:
            shutil.rmtree(old, ignore_errors=True)
    draft = Path(tempfile.mkdtemp(dir=place.parent))
    try:
        for number in range(len(found)):
            shutil.copyfile(source / f"{number}.arrow", draft / f"{number}.arrow")
        (draft / _DESCRIPTION).write_text(json.dumps(found), encoding="utf-8")
        with contextlib.suppress(OSError):  # another step was quicker
            draft.rename(place)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
