"""Run a local model on the user's own `llama-server`, which is faster where it was built for the machine."""

import http.client
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from orchestrator.errors import ModelError

VARIABLE = "ORCHESTRATOR_LLAMA_SERVER"

_SUPERVISOR = Path(__file__).parents[1] / "sandbox" / "guest" / "supervise.py"
_GPU = re.compile(r"^\s+(?!BLAS|CPU)\w+: ", re.MULTILINE)  # a line of --list-devices
_ADVICE = f"Set {VARIABLE} to a recent llama-server, or unset it to use the packaged llama.cpp."
_START_SECONDS = 600


def chosen() -> Path | None:
    """The program that the user named, if any. Raises ModelError."""
    name = os.environ.get(VARIABLE, "").strip()
    if not name:
        return None
    found = shutil.which(os.path.expanduser(name))
    if found is None:
        raise ModelError(f"There is no program {name}. {_ADVICE}")
    return Path(found).absolute()


def describe() -> str:
    """Which llama.cpp runs local models. Raises ModelError."""
    program = chosen()
    if program is None:
        return f"runs on the packaged llama.cpp; {VARIABLE} can name a faster llama-server"
    return f"runs on {program} ({VARIABLE}), on the {'GPU' if has_gpu(program) else 'CPU'}"


def has_gpu(program: Path) -> bool:
    """Raises ModelError if the program does not run."""
    try:
        listed = subprocess.run(
            [program, "--list-devices"], stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=60
        )
    except (OSError, subprocess.SubprocessError):
        raise ModelError(f"{program} fails when it is run with --list-devices. {_ADVICE}") from None
    return bool(_GPU.search(listed.stdout.decode(errors="replace")))


def start(program: Path, arguments: Sequence[str], key: str) -> tuple["subprocess.Popen[bytes]", str]:
    """The process and its address, once it answers. It ends with this process, however that ends."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    scratch = Path(tempfile.mkdtemp(prefix="orchestrator-llama-"))
    key_file = scratch / "key"  # other users can read a command line
    key_file.write_text(key, encoding="ascii")
    command = [str(program), *arguments, "--host", "127.0.0.1", "--port", str(port), "--api-key-file", str(key_file)]
    process = subprocess.Popen([sys.executable, "-I", _SUPERVISOR, scratch, "none", *command], stdin=subprocess.PIPE)

    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None:
        if _is_healthy(port):
            return process, f"http://127.0.0.1:{port}"
        if time.monotonic() > deadline:
            raise ModelError(f"{program} did not answer within {_START_SECONDS} s. {_ADVICE}")
        time.sleep(0.05)
    raise SystemExit(process.returncode)  # its last words, which are in our log, say why


def _is_healthy(port: int) -> bool:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
