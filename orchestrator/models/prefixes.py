"""A local model's state after each role's prompt, kept on disk. Reading it again would take minutes on a CPU."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from orchestrator.core.events import Message, Notice, Progress, Usage
from orchestrator.errors import ModelError
from orchestrator.models.base import Report, Request, size_of
from orchestrator.models.client import ServedModel

KEPT_FILES = 8  # each takes 74 KB a token with the embedded model
_STEP = 128  # tokens read between two reports of progress
_WORTH_SAVING, _LONGEST_SAVED = 80, 2000  # tokens, beyond the instructions


class Prefixes:
    """For one run of the server, which `server` describes."""

    def __init__(self, served: ServedModel, server: Mapping[str, str]) -> None:
        self._served, self._server = served, server
        self._url, self._folder = server["url"], Path(server["prefixes"])
        self._loaded: set[Path] = set()

    async def load(self, request: Request, report: Report) -> int | None:
        """On a role's first call, put its state into one of the server's slots, and return that slot."""
        file = self._file_of(request)
        if not request.static or file in self._loaded:
            return None
        # For an unrelated prompt the server frees a slot, and stashes the state that we are about to overwrite.
        slot: int = (await self._served.post(f"{self._url}/completion", {"prompt": ".", "n_predict": 0}))["id_slot"]
        is_restored = await self._restore(slot, file)
        if not is_restored:
            await self._read(slot, request.messages[: request.static], report)
        self._loaded.add(file)
        if not is_restored:
            await self._save(slot, file)
        return slot

    async def extend(self, slot: int, request: Request, usage: Usage) -> None:
        """Save the state after that first call, so that the next session in this folder finds its catalogue read."""
        is_short = size_of(request.messages[request.static :]) <= _LONGEST_SAVED
        if is_short and usage.prompt_tokens - usage.cached_tokens >= _WORTH_SAVING:
            await self._save(slot, self._file_of(request))

    def _file_of(self, request: Request) -> Path:
        key = repr((self._server["identity"], request.messages[: request.static]))
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.bin"

    async def _restore(self, slot: int, file: Path) -> bool:
        if not file.exists():
            return False
        try:
            await self._served.post(f"{self._url}/slots/{slot}?action=restore", {"filename": file.name})
        except ModelError:
            return False
        file.touch()
        return True

    async def _read(self, slot: int, instructions: tuple[Message, ...], report: Report) -> None:
        report(Notice("The model is reading its instructions. That can take a few minutes, once for each role."))
        post, marker = self._served.post, "\ue000"
        messages = [{"role": each.role, "content": each.content} for each in (*instructions, Message("user", marker))]
        text = (await post(f"{self._url}/apply-template", {"messages": messages}))["prompt"].partition(marker)[0]
        tokens = (await post(f"{self._url}/tokenize", {"content": text, "add_special": True}))["tokens"]
        try:
            for done in range(0, len(tokens), _STEP):
                report(Progress("Reading instructions", done, len(tokens)))
                await post(
                    f"{self._url}/completion", {"prompt": tokens[: done + _STEP], "n_predict": 0, "id_slot": slot}
                )
        finally:
            report(Progress("Reading instructions", len(tokens), len(tokens)))

    async def _save(self, slot: int, file: Path) -> None:
        partial = file.with_suffix(f".{self._server['key'][:8]}.partial")
        try:
            await self._served.post(f"{self._url}/slots/{slot}?action=save", {"filename": partial.name})
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)
        for stale in sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-KEPT_FILES]:
            stale.unlink()
