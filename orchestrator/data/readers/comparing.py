"""Find, for the catalogue, which files of a series are parts of one table."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from . import stored
from .parts.overlaps import Comparison, Hashed, count_distinct, hashed
from .tables import read_table, take_notes


def compare(files: Sequence[dict[str, Any]], title: str, cache: Path) -> dict[str, Any]:
    """Each file has its `path`, its `part` and its `role`.

    A `part` is taken as it is. A `version` joins them only if it overlaps none, and a `download` only if the data
    proves that. A `rival` never does, as it is another version of one of them by its name.
    """
    try:
        hashes = hashed(len(files), lambda number: _frame(files[number]["path"], files[number]["part"], cache))
    except (ValueError, OSError, MemoryError) as error:
        return {"error": str(error) or "they are too large for the memory allowed"}
    finally:
        take_notes()

    members = {number: hashes[number] for number, file in enumerate(files) if file["role"] == "part"}
    left_out = []
    for number, file in enumerate(files):
        if file["role"] == "part":
            continue
        comparison = Comparison(members | {number: hashes[number]}, title)
        overlaps = [overlap for overlap in comparison.overlaps() if overlap.second == number]
        is_proven = file["role"] == "version" or (file["role"] == "download" and comparison.can_tell_rows_apart)
        if is_proven and not overlaps:
            members[number] = hashes[number]
        else:
            left_out.append({"number": number, "overlap": asdict(overlaps[0]) if overlaps else None})
    return {
        "members": list(members),
        "left_out": left_out,
        "overlaps": [asdict(overlap) for overlap in Comparison(members, title).overlaps()],
        "distinct": _distinct(list(members.values())),
    }


def _frame(path: str, part: str, cache: Path) -> Any:
    if os.path.getsize(path) <= stored.LARGE_FILE:
        return read_table(path, part or None)
    copy = stored.kept(cache, path, part)  # which a query of it will use too
    table = copy.to_table() if hasattr(copy, "to_table") else copy
    return table.to_pandas(date_as_object=False)


def _distinct(files: Sequence[Hashed]) -> dict[str, int]:
    columns = defaultdict(list)
    for file in files:
        for key, cells in file.items():
            columns[key].append(cells.hashes)
    return {key: count_distinct(np.concatenate(hashes)) for key, hashes in columns.items()}
