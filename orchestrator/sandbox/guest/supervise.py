"""Usage: supervise.py SCRATCH INPUT COMMAND...

Run a command, and leave nothing of it behind when it exits or our input closes. Input closes however Orchestrator
ends, `kill -9` included. If INPUT is `pass`, what we read is passed on to the command.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading


def main(scratch: str, input_mode: str, *command: str) -> None:
    stdin = subprocess.PIPE if input_mode == "pass" else subprocess.DEVNULL
    child = subprocess.Popen(command, stdin=stdin, start_new_session=True)

    def kill() -> None:
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                child.kill()
            else:
                os.killpg(child.pid, signal.SIGKILL)

    def kill_when_input_closes() -> None:
        with contextlib.suppress(OSError):
            data = os.read(0, 1 << 16)
            while data and child.stdin:
                child.stdin.write(data)
                child.stdin.flush()
                data = os.read(0, 1 << 16)
        kill()

    threading.Thread(target=kill_when_input_closes, daemon=True).start()
    code = child.wait()
    kill()
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(code if code >= 0 else 128 - code)


if __name__ == "__main__":
    main(*sys.argv[1:])
