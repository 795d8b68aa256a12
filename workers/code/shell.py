"""A worker that writes shell commands and runs them in the sandbox."""

from typing import Any

from orchestrator.plugin import Message, Outcome, StepContext
from orchestrator.workers.code.base import ProgramWorker
from orchestrator.workers.code.snippets import commands_in

MOST_FILES_LISTED = 100


class ShellWorker(ProgramWorker):
    description = "Runs shell commands to find, count, compare and convert files."
    language = "bash"
    prompts = "shell"

    async def run(self, step: StepContext) -> Outcome:
        async def list_files() -> dict[str, Any]:
            files = await self.sandbox.files(step.folders)
            return {"files": files[:MOST_FILES_LISTED], **self.sandbox.grants(step.folders)}

        if refusal := self.sandbox.out_of_reach(step):
            return refusal
        seen = await step.look("", list_files)
        conversation = [Message("user", step.render("shell/task", **seen))]
        return await self.write_and_run(step, step.render("shell/system", **seen), conversation, "", commands_in)

    async def redo(self, step: StepContext, kind: str, text: str) -> Outcome:
        return await self.sandbox.run_shell(step, text, self.timeout)
