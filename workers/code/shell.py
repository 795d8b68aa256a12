"""A worker that writes shell commands and runs them in the sandbox."""

import asyncio
import json
import shutil
from dataclasses import replace

from orchestrator.core.events import Message, Outcome
from orchestrator.engine.worker import StepContext
from orchestrator.sandbox.capture import Capture
from orchestrator.sandbox.folders import Folders
from orchestrator.sandbox.listing import scan
from orchestrator.sandbox.process import Process
from orchestrator.sandbox.workdir import WorkingDirectory
from orchestrator.workers.code.base import ProgramWorker
from orchestrator.workers.code.snippets import commands_in

# The user's files are links in the working folder, which these programs would otherwise pass over or misreport.
_PRELUDE = "set -e\n" + "".join(
    f'{name}() {{ command {name} -L "$@"; }}\n' for name in ("find", "du", "stat", "ls", "file")
)
_PRELUDE += 'grep() { case "$1" in -*r*) command grep -R "$@" ;; *) command grep "$@" ;; esac; }\n'


class ShellWorker(ProgramWorker):
    description = "Runs shell commands to find, count, compare and convert files."
    language = "bash"
    prompts = "shell"
    _workdir: WorkingDirectory | None = None

    async def run(self, step: StepContext) -> Outcome:
        async def look() -> Outcome:
            listing = await asyncio.to_thread(scan, step.folders.workspace, step.folders.sessions)
            return Outcome(
                json.dumps({"files": listing.files()[:100], **self.grants(step.folders)}, ensure_ascii=False)
            )

        seen = json.loads((await step.act("look", "", look)).output)
        conversation = [Message("user", step.render("shell/task", **seen))]
        return await self.write_and_run(step, step.render("shell/system", **seen), conversation, "", commands_in)

    async def redo(self, step: StepContext, kind: str, text: str) -> Outcome:
        return await step.act(kind, text, lambda: self._execute(step.folders, text))

    async def close(self) -> None:
        if self._workdir:
            await asyncio.to_thread(self._workdir.clear)

    async def _execute(self, folders: Folders, commands: str) -> Outcome:
        self._workdir = workdir = self._workdir or WorkingDirectory(folders.session)
        policy = self.policy(folders, await asyncio.to_thread(scan, folders.workspace, folders.sessions))
        await asyncio.to_thread(workdir.mirror, policy)
        process, capture = Process(policy), Capture(folders.session)
        process.on_output = capture.add
        script = process.scratch / "commands.sh"
        script.write_text(_PRELUDE.replace("\n", "; ") + commands + "\n", encoding="utf-8")  # line numbers stay right
        await process.start(["bash" if shutil.which("bash") else "sh", str(script)])
        excess = asyncio.create_task(process.excess())
        try:
            await asyncio.wait([process.ended, excess], timeout=self.timeout, return_when=asyncio.FIRST_COMPLETED)
            if process.ended.done():
                outcome = Outcome(error=f"Exit code {code}." if (code := process.ended.result()) else None)
            elif excess.done():
                outcome = Outcome(error=excess.result())
            else:
                error = f"Timed out after {self.timeout:g} s (the worker's `timeout`)."
                outcome = Outcome(error=error, failure="timeout")
        finally:
            excess.cancel()
            await process.kill()
        outcome = replace(outcome, output=capture.text.replace(f"{script}: ", "").rstrip(), warnings=capture.warnings)
        return await asyncio.to_thread(workdir.collect, outcome)
