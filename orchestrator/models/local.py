"""A model that runs on this machine, in a llama.cpp server that lives no longer than we do."""

import asyncio
import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace

from orchestrator.core.events import Notice, Progress
from orchestrator.errors import ModelError
from orchestrator.models import llama_program
from orchestrator.models.base import Reply, Report, Request
from orchestrator.models.client import ServedModel
from orchestrator.models.prefixes import Prefixes
from orchestrator.models.spec import ModelSpec
from orchestrator.text import last_line


class LocalModel:
    def __init__(self, spec: ModelSpec, *, is_long_job: bool = False) -> None:
        self.spec = spec
        self._is_long_job = is_long_job
        self._starting: asyncio.Task[ServedModel] | None = None
        self._process: asyncio.subprocess.Process | None = None
        self._report: Report = lambda _: None
        self._one_at_a_time = asyncio.Lock()
        self._prefixes: Prefixes | None = None

    async def prepare(self, report: Report) -> None:
        await self._served(report)

    async def window(self) -> None:
        pass

    async def complete(self, request: Request, stream: Callable[[str], None], report: Report) -> Reply:
        served = await self._served(report)
        prefixes, slot = self._prefixes, None
        assert prefixes is not None
        async with self._one_at_a_time:
            with contextlib.suppress(ModelError, OSError):  # the cache saves time; the call works without it
                slot = await prefixes.load(request, report)
            reply = await served.complete(request, stream, report, slot)
            if slot is not None:
                await prefixes.note_call(request, reply.usage)
        return reply

    async def close(self) -> None:
        starting, self._starting = self._starting, None
        if starting:
            starting.cancel()
            with contextlib.suppress(asyncio.CancelledError, ModelError):
                await (await starting).close()
        if self._process:
            with contextlib.suppress(ProcessLookupError):
                self._process.kill()
            await self._process.communicate()
            self._process = None

    async def _served(self, report: Report) -> ServedModel:
        self._report = report
        if self._starting and self._starting.done() and (self._starting.exception() or self._has_exited()):
            await self.close()
        self._starting = self._starting or asyncio.create_task(self._start())
        return await asyncio.shield(self._starting)  # a stopped turn does not throw away a download

    def _has_exited(self) -> bool:
        return self._process is None or self._process.returncode is not None

    async def _start(self) -> ServedModel:
        spec = self.spec
        with tempfile.TemporaryFile() as log:
            self._process = process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "orchestrator.models.serve"),
                *(spec.source, spec.name, str(spec.context), "long" if self._is_long_job else "short"),
                env={"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1", **os.environ},  # ask for huge pages
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # Ctrl-C stops a turn, not the model
            )
            assert process.stdout is not None
            importing = asyncio.create_task(asyncio.to_thread(__import__, "openai"))
            async for line in process.stdout:
                match json.loads(line):
                    case {"notice": text}:
                        self._report(Notice(text))
                    case {"progress": [label, done, total]}:
                        self._report(Progress(label, done, total))
                    case {"error": text}:
                        raise ModelError(text)
                    case {"ready": server}:
                        await importing
                        # One step of a long prompt can take minutes on a small machine.
                        reachable = replace(spec, base_url=f"{server['url']}/v1", timeout=max(spec.timeout, 900))
                        most = spec.max_tokens or spec.model_profile.local_reply.within(spec.context)
                        served = ServedModel(replace(reachable, max_tokens=most), server["key"])
                        self._prefixes = Prefixes(served, server, is_long_job=self._is_long_job)
                        return served
            log.seek(0)
            cause = last_line(log.read().decode(errors="replace")) or f"exit code {await process.wait()}"
        if program := llama_program.chosen():
            raise ModelError(f"{program} could not start {spec.name}: {cause}. Check {llama_program.VARIABLE}.")
        raise ModelError(f"llama.cpp could not start {spec.name}: {cause}. Try another --model.")
