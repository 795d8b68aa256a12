"""Which files came through the page. Only those can be removed there, and a copy of each is kept."""

import json
import os
import threading
import time
import uuid
from pathlib import Path

from orchestrator.errors import UsageError
from orchestrator.transcript.checkpoints import copy_whole
from orchestrator.transcript.file import write_whole

FORMAT = 1
REPLACED = ".replaced"  # in the folder of sessions
_RECORD = "uploads.json"


class Uploaded:
    """By each file's path, the record has the folder of its copy once it is removed. Every method blocks."""

    def __init__(self, sessions: Path) -> None:
        self._folder = sessions / REPLACED
        self._changing = threading.Lock()

    def present(self, workspace: Path) -> list[str]:
        return [path.name for path, copy in self._of(workspace) if not copy and _is_plain(path)]

    def removed(self, workspace: Path) -> list[str]:
        return [path.name for path, copy in self._of(workspace) if copy and (self._folder / copy / path.name).is_file()]

    def add(self, file: Path) -> None:
        with self._changing:
            self._note(file, "")

    def remove(self, workspace: Path, name: str) -> None:
        with self._changing:
            if name not in self.present(workspace):
                raise UsageError(f"{name} did not come through this page, so it is left as it is.")
            self._note(workspace / name, self.keep_copy(workspace / name))
            (workspace / name).unlink()

    def restore(self, workspace: Path, name: str) -> None:
        with self._changing:
            if name not in self.removed(workspace):
                raise UsageError(f"There is no removed file {name} to bring back.")
            target = workspace / name
            if os.path.lexists(target):
                raise UsageError(f"There is another {name} in the folder now. Rename that one first.")
            copy_whole(self._folder / self._read()[str(target)] / name, target)
            self._note(target, "")

    def keep_copy(self, file: Path) -> str:
        """Returns the name of the folder that holds it."""
        self._make_folder()
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
        copy_whole(file, self._folder / name / file.name)
        return name

    def _of(self, workspace: Path) -> list[tuple[Path, str]]:
        return [(Path(path), copy) for path, copy in self._read().items() if Path(path).parent == workspace]

    def _read(self) -> dict[str, str]:
        try:
            stored = json.loads((self._folder / _RECORD).read_bytes())
            return {path: Path(copy).name for path, copy in stored["files"].items()}
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return {}

    def _note(self, file: Path, copy: str) -> None:
        self._make_folder()
        files = self._read() | {str(file): copy}
        write_whole(self._folder / _RECORD, json.dumps({"format": FORMAT, "files": files}).encode())

    def _make_folder(self) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self._folder / ".gitignore").write_text("*\n")


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
