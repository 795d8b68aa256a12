"""The workspace as models and code may see it: without what is private, and without credential files."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from orchestrator.data import folder_file
from orchestrator.data.credentials import why_credential
from orchestrator.data.readers.withholding import is_unhidden
from orchestrator.data.table_rules import with_rules
from orchestrator.sandbox.folders import Folders
from orchestrator.sandbox.listing import Listing, walk


def scan(root: Path, sessions: Path, unhide: Sequence[str] = (), hide: Sequence[str] = ()) -> Listing:
    """It blocks."""

    def why_hidden(path: str, name: str) -> str | None:
        why = why_credential(path)
        if why and is_unhidden(unhide, name):
            return None
        return why

    return walk(root, sessions, why_hidden, unhide, hide)


async def listing_of(folders: Folders) -> Listing:
    """As it is now, under its ORCHESTRATOR.yaml. Raises TeamError for a mistake in that."""
    return await listing_under(folders, await asyncio.to_thread(folder_file.load, folders.workspace))


async def listing_under(folders: Folders, file: folder_file.FolderFile) -> Listing:
    listing = await asyncio.to_thread(scan, folders.workspace, folders.sessions, folders.unhide, file.hide)
    listing.read = folders.read
    return await with_rules(listing, file, folders.databases)
