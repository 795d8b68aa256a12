"""Messages that no turn has taken yet, kept in their session's folder so that they outlast the server."""

import json
from collections.abc import Sequence
from pathlib import Path

from orchestrator.errors import StorageError
from orchestrator.transcript.file import replacing
from orchestrator.transcript.privacy import mask_urls

FILE_NAME = "waiting.json"
FORMAT = 1


def read_waiting(session: Path) -> list[str]:
    try:
        stored = json.loads((session / FILE_NAME).read_bytes())
        return [str(text) for text in stored["messages"]]
    except (OSError, ValueError, LookupError, TypeError):
        return []


def write_waiting(session: Path, messages: Sequence[str]) -> None:
    path = session / FILE_NAME
    try:
        if not messages:
            path.unlink(missing_ok=True)
            return
        masked = [mask_urls(text) for text in messages]
        with replacing(path, 0o600) as file:
            file.write(json.dumps({"format": FORMAT, "messages": masked}).encode())
    except OSError as error:
        raise StorageError(f"Cannot keep the waiting messages in {path}: {error.strerror}. Free some space.") from None
