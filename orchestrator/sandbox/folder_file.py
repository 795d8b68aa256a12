"""With no sandbox nothing can keep a program from writing ORCHESTRATOR.yaml, so what it wrote is undone."""

import shutil
import uuid
from pathlib import Path

from orchestrator.sandbox.listing import FOLDER_FILE
from orchestrator.transcript.file import write_whole


class FolderFileGuard:
    """It blocks."""

    def __init__(self, workspace: Path, session: Path) -> None:
        self._path, self._session = workspace / FOLDER_FILE, session
        self._before = self._path.read_bytes() if self._path.is_file() else None

    def restore(self) -> str | None:
        """An error, if the file had changed. That version is kept, as the user may have made it meanwhile."""
        path = self._path
        is_there = path.is_symlink() or path.exists()
        if self._before is None and not is_there:
            return None
        if path.is_file() and not path.is_symlink() and path.read_bytes() == self._before:
            return None
        error = f"Code may not change {FOLDER_FILE}, so it was put back as it was."
        if is_there:
            aside = self._session / "replaced" / uuid.uuid4().hex[:8] / FOLDER_FILE
            aside.parent.mkdir(parents=True)
            shutil.move(path, aside)
            error += f" The changed one is kept as {aside}."
        if self._before is not None:
            write_whole(path, self._before)
        return error
