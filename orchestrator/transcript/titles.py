"""The title that the user gave a session. It lies beside the transcript, so that it can change during a turn."""

import json
from pathlib import Path

from orchestrator.errors import StorageError, UsageError
from orchestrator.text import well_formed
from orchestrator.transcript.file import replacing
from orchestrator.transcript.privacy import mask_urls

FILE_NAME = "title.json"
FORMAT = 1
LONGEST_TITLE = 200  # characters


def read_title(session: Path) -> str:
    """It is empty if the session has none that this release can read."""
    try:
        stored = json.loads((session / FILE_NAME).read_bytes())
        is_readable = stored["format"] <= FORMAT and isinstance(stored["title"], str)
    except (OSError, ValueError, LookupError, TypeError):
        return ""
    return well_formed(stored["title"]) if is_readable else ""


def write_title(session: Path, title: str) -> str:
    """Returns the title as it is stored, on one line."""
    title = mask_urls(" ".join(well_formed(title).split()))
    if not title:
        raise UsageError("A title cannot be empty. Give a few words.")
    if len(title) > LONGEST_TITLE:
        raise UsageError(f"A title has at most {LONGEST_TITLE} characters, and this has {len(title):,}. Shorten it.")
    path = session / FILE_NAME
    try:
        with replacing(path, 0o600) as file:
            file.write(json.dumps({"format": FORMAT, "title": title}).encode())
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}. The title is unchanged.") from None
    return title
