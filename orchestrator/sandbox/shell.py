"""Run a shell script in the sandbox."""

import asyncio
import shutil
from dataclasses import replace

from orchestrator.core.events import Outcome
from orchestrator.sandbox.capture import Capture
from orchestrator.sandbox.policy import Policy
from orchestrator.sandbox.process import Process
from orchestrator.sandbox.workdir import WorkingDirectory

# The user's files are links in the working folder, which these programs would otherwise pass over or misreport.
_PRELUDE = "set -e\n" + "".join(
    f'{name}() {{ command {name} -L "$@"; }}\n' for name in ("find", "du", "stat", "ls", "file")
)
_PRELUDE += 'grep() { case "$1" in -*r*) command grep -R "$@" ;; *) command grep "$@" ;; esac; }\n'


async def run_script(commands: str, policy: Policy, workdir: WorkingDirectory, timeout: float | None) -> Outcome:
    await asyncio.to_thread(workdir.mirror, policy)
    process, capture = Process(policy), Capture(policy.files.parent)
    process.on_output = capture.add
    script = process.scratch / "commands.sh"
    script.write_text(_PRELUDE.replace("\n", "; ") + commands + "\n", encoding="utf-8")  # line numbers stay right
    await process.start(["bash" if shutil.which("bash") else "sh", str(script)])
    excess = asyncio.create_task(process.excess())
    try:
        await asyncio.wait([process.ended, excess], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        if process.ended.done():
            outcome = Outcome(error=f"Exit code {code}." if (code := process.ended.result()) else None)
        elif excess.done():
            outcome = Outcome(error=excess.result())
        else:
            error = f"Timed out after {timeout:g} s (the worker's `timeout`)."
            outcome = Outcome(error=error, failure="timeout")
    finally:
        excess.cancel()
        await process.kill()
    outcome = replace(outcome, output=capture.text.replace(f"{script}: ", "").rstrip(), warnings=capture.warnings)
    return await asyncio.to_thread(workdir.collect, outcome)
