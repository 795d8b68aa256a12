"""The workspace as models and code may see it: without what is private, and without credential files."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from orchestrator.data.credentials import why_credential
from orchestrator.data.readers.withholding import is_unhidden
from orchestrator.sandbox.folders import Folders
from orchestrator.sandbox.listing import Listing, walk


def scan(root: Path, sessions: Path, unhide: Sequence[str] = ()) -> Listing:
    """It blocks."""

    def why_hidden(path: str, name: str) -> str | None:
        why = why_credential(path)
        if why and is_unhidden(unhide, name):
            return None
        return why

    return walk(root, sessions, why_hidden, unhide)


async def listing_of(folders: Folders) -> Listing:
    """As it is now."""
    listing = await asyncio.to_thread(scan, folders.workspace, folders.sessions, folders.unhide)
    listing.read = folders.read
    return listing
