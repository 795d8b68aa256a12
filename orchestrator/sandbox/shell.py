"""Run a shell script in the sandbox."""

import asyncio
import shlex
import shutil

from orchestrator.core.events import Outcome
from orchestrator.sandbox.capture import Capture
from orchestrator.sandbox.disk import DiskWatch
from orchestrator.sandbox.policy import Policy
from orchestrator.sandbox.process import Process
from orchestrator.sandbox.workdir import WorkingDirectory

_LONGEST_COMPLAINT = 1_000_000  # characters

# The user's files are links in the working folder, which these programs would otherwise pass over or misreport.
_PRELUDE = "set -e\n" + "".join(
    f'{name}() {{ command {name} -L "$@"; }}\n' for name in ("find", "du", "stat", "ls", "file")
)
_PRELUDE += 'grep() { case "$1" in -*r*) command grep -R "$@" ;; *) command grep "$@" ;; esac; }\n'

# `set -e` sees only the last command of a pipeline, and `pipefail` would also fail `grep` with no match, or `head`.
# So an earlier one fails the script if it both exits with an error, other than a broken pipe, and its line complains.
_PIPELINES = """
exec 2>>{errors}
_listen() {{ while IFS= read -r -u 19 _text; do _complained=yes; done; }}
_check() {{
  _listen
  for _status in "$@"; do
    if [ "$_status" != 0 ] && [ "$_status" != 141 ] && [ -n "$_complained" ]; then echo "$_status" >{failed}; fi
  done
  if [ -s {failed} ]; then trap - DEBUG EXIT; exit 1; fi
}}
_before_command() {{
  if [ "$BASH_SUBSHELL" = "$_level" ]; then
    _check "${{@:2}}"
  else
    _level=$BASH_SUBSHELL _line=
    exec 19<{errors}
    _listen
    trap "_check $_earlier" EXIT
  fi
  if [ "$1" != "$_line" ]; then _line=$1 _complained=; fi
}}
_level= _earlier='"${{PIPESTATUS[@]:0:${{#PIPESTATUS[@]}}-1}}"'
set -T
trap "_before_command \\$LINENO $_earlier" DEBUG
"""


async def run_script(
    turn: int, commands: str, policy: Policy, workdir: WorkingDirectory, timeout: float | None
) -> Outcome:
    await asyncio.to_thread(workdir.mirror, policy)
    return await workdir.watch(turn, lambda disk: _run(commands, policy, timeout, disk))


async def _run(commands: str, policy: Policy, timeout: float | None, disk: DiskWatch) -> Outcome:
    process, capture = Process(policy), Capture(policy.files.parent)
    disk.add(process.scratch)
    process.disk = disk
    script, errors, failed, checks = (process.scratch / name for name in ("commands.sh", "errors", "failed", "checks"))
    process.on_output = capture.add
    checks.write_text(_PIPELINES.format(errors=shlex.quote(str(errors)), failed=shlex.quote(str(failed))))
    shell, first = ("bash", f". {shlex.quote(str(checks))}; ") if shutil.which("bash") else ("sh", "")
    # On one line, so that line numbers stay right.
    script.write_text(_PRELUDE.replace("\n", "; ") + first + commands + "\n", encoding="utf-8")
    with errors.open("w+", errors="replace") as complaints, failed.open("w+", errors="replace") as status:
        outcome = await _wait(process, [shell, str(script)], timeout)
        capture.add(complaints.read(_LONGEST_COMPLAINT).replace(f"{script}: ", ""))
        if code := status.read(4).strip():
            outcome = Outcome(error=f"Exit code {code}, in a pipeline.")
    return capture.fill(outcome)


async def _wait(process: Process, command: list[str], timeout: float | None) -> Outcome:
    await process.start(command)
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
    return outcome
