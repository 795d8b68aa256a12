"""The names of the workspace's tables."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from orchestrator.data.tables import Table


def name_of_whole(words: Sequence[str], taken: Collection[str]) -> str:
    """Each file keeps its own name, so this grows to the left until it is free, and at last takes `_all`."""
    choices = [plain("_".join(words[start:])) for start in reversed(range(len(words)))] or ["combined"]
    for name in choices:
        if name not in taken:
            return name
    return _unused(f"{choices[0]}_all", taken)


def with_names(tables: list[Table], reserved: Collection[str]) -> list[Table]:
    """Names that clash grow to the left, by the file's stem and then its folders, and at last take its ending."""
    counts = Counter(table.source for table in tables)
    choices = [_names_for(table, is_alone=counts[table.source] == 1) for table in tables]
    for _ in range(max(map(len, choices), default=0)):
        clashes = Counter(names[0] for names in choices)
        for names in choices:
            if clashes[names[0]] > 1 and len(names) > 1:
                del names[0]
    clashes = Counter(names[0] for names in choices)
    taken = set(reserved)
    named = []
    for table, (wanted, *_) in zip(tables, choices, strict=True):
        if clashes[wanted] > 1 or wanted in reserved:
            wanted += plain(PurePosixPath(table.source).suffix)
        name = _unused(wanted, taken)
        taken.add(name)
        named.append(replace(table, name=name))
    return named


def _unused(wanted: str, taken: Collection[str]) -> str:
    name = wanted
    number = 1
    while name in taken:
        number += 1
        name = f"{wanted}_{number}"
    return name


def _names_for(table: Table, *, is_alone: bool) -> list[str]:
    path = PurePosixPath(table.source)
    stem = re.sub(r"(\.\w+\.(gz|bz2|xz|zip)|\.\w+)$", "", path.name, flags=re.IGNORECASE)
    words = [*path.parts[:-1], stem]
    # A database's table is known by its own name, and a lone sheet by its file's.
    if not is_alone or table.is_in_database:
        words.append(PurePosixPath(table.part).stem if path.suffix.lower() == ".zip" else table.part)
    return [plain("_".join(words[start:])) for start in reversed(range(len(words)))]


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "_", unicodedata.normalize("NFC", name).lower())
