"""Tables as Arrow, and the Parquet copies that spare a large file a second parsing."""

import contextlib
import hashlib
import os
import shutil
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import shaping
from .duck import as_arrow
from .kinds import LOG_ENDINGS
from .tables import batches, read_table
from .tables.reading import Reading
from .withholding import RULES, Screen

LARGE_FILE = 2_000_000  # bytes; the tables of a larger one are kept, where a folder is given for that
_ABANDONED = 600  # seconds, after which nobody is still writing a partial copy
_SCHEMA = "_schema"  # a dataset skips files whose names begin so


def version_of(path: str, part: str) -> str:
    logs = filter(os.path.exists, (path + ending for ending in LOG_ENDINGS))
    stamps = [os.stat(file) for file in (path, *logs)]
    # As in `core/identity.py`, which the sandbox and exported scripts do not have.
    identity = [(each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in stamps]
    return _digest(identity, path, part, *RULES.settled_of(path), *RULES.tables_of(path), RULES.shows_private)


def place_of(cache: Path, path: str, part: str) -> Path:
    return cache / f"{_digest(path, part, RULES.bearing_on(path))}.{version_of(path, part)}"


def read(path: str, part: str, **options: Any) -> Any:
    return as_arrow(read_table(path, part or None, **options))


def kept(cache: Path, path: str, part: str) -> Any:
    """The table's copy, which is made if there is none."""
    from pyarrow import dataset, parquet

    place = place_of(cache, path, part)
    try:
        if not place.exists() and batches.suits(Path(path)):
            with contextlib.suppress(batches.Irregular):
                file, reading = Path(path), Reading()
                keep(place, in_batches(file, reading))
        if not place.exists():
            keep(place, [read_table(path, part or None)])
    except OSError:  # a full disk costs only time
        return read(path, part)
    return dataset.dataset(place, parquet.read_schema(place / _SCHEMA))


def in_batches(file: Path, reading: Reading) -> Iterable[Any]:
    """The rows that `read_table` gives, in parts. Raises Irregular, even after the last."""
    return shaping.batches(file, Screen.of(file).batches(batches.frames(file, reading), reading), reading)


def keep(place: Path, frames: Iterable[Any]) -> None:
    """Write a file for each frame. The copy appears whole or not at all, and replaces those of older versions."""
    import pyarrow as pa
    from pyarrow import parquet

    partial = place.with_suffix(f".{os.urandom(4).hex()}.partial")
    for old in place.parent.glob(f"{place.stem}.*"):
        if old != place and (old.suffix != partial.suffix or old.stat().st_mtime < time.time() - _ABANDONED):
            shutil.rmtree(old, ignore_errors=True)
    partial.mkdir()
    try:
        types: dict[str, Any] = {}
        for number, table in enumerate(map(as_arrow, frames)):
            columns = {}
            for name, column in zip(table.column_names, table.columns, strict=True):
                columns[name] = column if column.null_count < len(column) or not len(column) else pa.nulls(len(column))
                types[name] = _wider(types.get(name, pa.null()), columns[name].type)
            parquet.write_table(pa.table(columns), partial / f"{number:06}.parquet", use_dictionary=False)
        schema = pa.schema({name: pa.float64() if kind == pa.null() else kind for name, kind in types.items()})
        parquet.write_metadata(schema, partial / _SCHEMA)
        if not place.exists():  # or another process was quicker
            partial.rename(place)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _wider(one: Any, other: Any) -> Any:
    import pyarrow as pa

    narrowest_first = [pa.null(), pa.int64(), pa.date32()]
    return max(one, other, key=lambda kind: [*narrowest_first, kind].index(kind))


def _digest(*parts: Any) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
