"""Trace the tables that ORCHESTRATOR.yaml names to their files, and hold its entries against those."""

import contextlib
import functools
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from orchestrator.core.events import Progress
from orchestrator.core.events.table_rule import TableRule
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.engines.databases import Database
from orchestrator.data.folder_file import FolderFile, TableEntry
from orchestrator.data.folder_file.applying import check_names, tables_named
from orchestrator.data.folder_file.entries import folded
from orchestrator.data.profiling import catalogue_of
from orchestrator.data.tables import is_table
from orchestrator.errors import StepError
from orchestrator.sandbox.listing import Listing

Places = tuple[tuple[str, str], ...]


async def with_rules(listing: Listing, file: FolderFile, databases: Sequence[tuple[str, str]] = ()) -> Listing:
    """Raises TeamError. A name that no file has may be a server's, which `Catalogue.check` goes into."""
    if not file.tables:
        return listing
    from orchestrator.data.folder_file.expressions import rule_of  # sqlglot is slow to import

    rules = [rule_of(file, entry) for entry in file.tables]
    places = await _places(listing, file)
    outside = _database_files(databases) if not all(places.values()) else {}
    beside = [Path(f"{path}{ending}") for path in outside.values() for ending in ("", "-wal", "-shm")]
    beside = list(filter(Path.exists, beside))
    places |= await _places_in_databases(listing, [name for name in places if not places[name]], outside, beside)
    listing = replace(listing, tables=tuple(replace(rule, places=places[rule.table]) for rule in rules))
    paths = [path for rule in listing.tables for path, _ in rule.places]
    catalogue = await catalogue_of(listing, _quiet, named=paths, only_named=True, outside=beside)
    for rule in listing.tables:
        _check_reading(file, rule, catalogue)
    check_names(replace(file, joins=()), listing.tables, catalogue.every_table, is_whole=False)
    return listing


async def _places(listing: Listing, file: FolderFile) -> dict[str, Places]:
    """Names are those that the tables have under no rules. A large file is read only if it may bear one."""
    files = listing.files()
    words = set()
    for entry in file.tables:
        words.update(_words(entry.name))
    named = [name for name in files if is_table(name) and words.intersection(_words(_stem(name)))]
    for entry in file.tables:
        named += _matching(entry, files)
    plain = await catalogue_of(listing, _quiet, named=named)
    places = {entry.name: _places_of(file, entry, plain) for entry in file.tables}
    if any(not found and "." not in name for name, found in places.items()):
        plain = await catalogue_of(listing, _quiet)
        places = {entry.name: _places_of(file, entry, plain) for entry in file.tables}
    return places


def _database_files(databases: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Of those that have no server, by name."""
    files = {}
    for name, url_env in databases:
        with contextlib.suppress(StepError):
            path = Database(name, url_env).file
            if path:
                files[name] = str(path)
    return files


async def _places_in_databases(
    listing: Listing, names: Sequence[str], files: dict[str, str], outside: Sequence[Path]
) -> dict[str, Places]:
    if not files:
        return {}
    plain = await catalogue_of(listing, _quiet, named=files.values(), only_named=True, outside=outside)
    tables = Catalogue(databases={name: plain.profiles[path] for name, path in files.items()}).tables
    places: dict[str, Places] = {}
    for name in names:
        found = tables_named(name, tables)
        if len(found) == 1:
            places[name] = ((files[found[0].source], found[0].part),)
    return places


def _places_of(file: FolderFile, entry: TableEntry, plain: Catalogue) -> Places:
    if entry.files:
        return _places_in_files(file, entry, plain)
    if "sheet" in entry.read:
        file.fail((*entry.place, "read", "sheet"), "It goes with `files`. Otherwise, name the sheet's own table.")
    for table in plain.every_table:
        if table.name == folded(entry.name):
            return table.places
    # A file that cannot be read until its options are given has no table yet.
    unread = [name for name, profile in plain.profiles.items() if not profile["tables"] and is_table(name)]
    return tuple((name, "") for name in unread if _words(_stem(name)) == _words(entry.name))


def _places_in_files(file: FolderFile, entry: TableEntry, plain: Catalogue) -> Places:
    names = _matching(entry, list(plain.profiles))
    if not names:
        file.fail((*entry.place, "files"), "No visible file matches. Give a path from the workspace: sales/*.csv")
    sheet = entry.read.get("sheet")
    places = []
    for name in names:
        parts = [table["part"] for table in plain.profiles[name]["tables"]] or [""]
        if len(parts) > 1 or (sheet and parts != [""]):
            chosen = [part for part in parts if folded(part) == folded(sheet or entry.name)]
            if not chosen:
                problem = f"{name} has the tables {', '.join(parts[:20])}. Name one, as in read: {{sheet: {parts[0]}}}."
                file.fail((*entry.place, "read", "sheet") if sheet else (*entry.place, "files"), problem)
            parts = chosen
        places.append((name, parts[0]))
    return tuple(places)


def _matching(entry: TableEntry, files: Sequence[str]) -> list[str]:
    return [name for name in files if entry.has_file(name)] if entry.files else []


def _check_reading(file: FolderFile, rule: TableRule, catalogue: Catalogue) -> None:
    for path, _ in rule.places:
        profile = catalogue.profiles[path]
        if "misfit" in profile:
            file.fail(profile["misfit"]["place"], f"{profile['misfit']['problem']}.")
        if rule.read and profile["unread"] and not profile["tables"] and not profile.get("is_locked"):
            file.fail(("tables", rule.table, "read"), f"{path} cannot be read so: {profile['unread'][0]}.")


def _stem(name: str) -> str:
    return PurePosixPath(name).stem


@functools.lru_cache(maxsize=10_000)
def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(name))


def _quiet(progress: Progress) -> None:
    """A listing has nobody to report to."""
