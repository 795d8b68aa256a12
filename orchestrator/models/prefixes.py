"""A local model's state after each role's prompt. Reading it again would take minutes on a CPU.

A prefix is the part of a prompt that is the same in every session. The latest few each have one of the server's slots,
and the others wait in files.
"""

import contextlib
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.core.events import Message, Notice, Progress, Usage
from orchestrator.errors import ModelError
from orchestrator.models.base import Report, Request, size_of
from orchestrator.models.client import ServedModel

KEPT_BYTES = 3 * 10**9  # a token takes 74 KB with the embedded model
_STEP = 128  # tokens read between two reports of progress
_WORTH_SAVING, _LONGEST_SAVED = 80, 2000  # tokens, beyond the instructions


@dataclass(slots=True)
class _Slot:
    number: int
    unsaved: int = 0  # tokens that it has read since its file was written


class Prefixes:
    """For one run of the server, which `server` describes."""

    def __init__(self, served: ServedModel, server: Mapping[str, Any], *, is_long_job: bool = False) -> None:
        self._served, self._server = served, server
        self._url, self._folder = server["url"], Path(server["prefixes"])
        self._is_long_job = is_long_job
        self._slots: dict[Path, _Slot] = {}  # by the prefix's file, the one that was used longest ago first
        self._called: set[Path] = set()

    async def load(self, request: Request, report: Report) -> int:
        """The slot that holds the request's prefix, which is put there if need be."""
        file = self._file_of(request)
        if file in self._slots:
            self._slots[file] = self._slots.pop(file)
            return self._slots[file].number

        number = await self._free_slot()
        is_restored = await self._restore(number, file)
        self._slots[file] = _Slot(number)
        if request.static and not is_restored:
            await self._read(number, request.messages[: request.static], report)
            await self._save(file)
        return number

    async def note_call(self, request: Request, usage: Usage) -> None:
        """The state after a first call is saved, so that the next session in this folder finds its catalogue read."""
        file = self._file_of(request)
        slot = self._slots[file]
        slot.unsaved += usage.prompt_tokens - usage.cached_tokens
        if file in self._called or self._is_long_job:
            return
        self._called.add(file)
        if slot.unsaved >= _WORTH_SAVING and size_of(request.messages[request.static :]) <= _LONGEST_SAVED:
            await self._save(file)

    async def _free_slot(self) -> int:
        taken = {slot.number for slot in self._slots.values()}
        for number in range(self._server["slots"]):
            if number not in taken:
                return number
        oldest = next(iter(self._slots))
        if self._slots[oldest].unsaved >= _WORTH_SAVING or not oldest.exists():
            await self._save(oldest)
        return self._slots.pop(oldest).number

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
        post, marker = self._served.post, "\ue000"
        messages = [{"role": each.role, "content": each.content} for each in (*instructions, Message("user", marker))]
        text = (await post(f"{self._url}/apply-template", {"messages": messages}))["prompt"].partition(marker)[0]
        tokens = (await post(f"{self._url}/tokenize", {"content": text, "add_special": True}))["tokens"]
        if len(tokens) > 4 * _STEP:
            report(Notice("The model is reading its instructions. That can take a minute or two, but only once."))
        try:
            for done in range(0, len(tokens), _STEP):
                report(Progress("Reading instructions", done, len(tokens)))
                await post(
                    f"{self._url}/completion", {"prompt": tokens[: done + _STEP], "n_predict": 0, "id_slot": slot}
                )
        finally:
            report(Progress("Reading instructions", len(tokens), len(tokens)))

    async def _save(self, file: Path) -> None:
        """A full disk costs time later, but fails no call."""
        slot = self._slots[file]
        partial = file.with_suffix(f".{self._server['key'][:8]}.partial")
        with contextlib.suppress(ModelError, OSError):
            try:
                await self._served.post(f"{self._url}/slots/{slot.number}?action=save", {"filename": partial.name})
                partial.replace(file)
            finally:
                partial.unlink(missing_ok=True)
            slot.unsaved = 0
            self._delete_oldest_files()

    def _delete_oldest_files(self) -> None:
        newest, *older = sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime_ns, reverse=True)
        size = newest.stat().st_size
        for file in older:
            size += file.stat().st_size
            if size > KEPT_BYTES:
                file.unlink()
