"""Choose a sandbox by trying each on files and a socket of its own. Systems switch them off in many ways."""

import errno
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from orchestrator.errors import SandboxError
from orchestrator.sandbox import seatbelt
from orchestrator.sandbox.listing import Listing, walk
from orchestrator.sandbox.package import GUEST_PACKAGE
from orchestrator.sandbox.policy import LABELS, Kind, Policy
from orchestrator.text import last_line, one_line

_PERMITTED = ("read a permitted file", "write a permitted file")
_FORBIDDEN = ("write outside its folder", "read a hidden file", "connect to a socket")
_PATIENCE = 30  # seconds
_MOST_MASKS = 1000  # bubblewrap spends a mount on each hidden path


@dataclass(frozen=True, slots=True)
class _Trial:
    problem: str = ""  # empty if the sandbox proved itself
    has_started: bool = True


def choose(wanted: Kind | Literal["auto"] = "auto") -> Kind | None:
    """The strongest sandbox that proves itself, or "none" if the system offers none. Raises SandboxError.

    None if a particular one was wanted and does not work.
    """
    if wanted != "auto":
        return wanted if wanted == "none" or works(wanted) else None
    if (kind := for_own_code()) != "none":
        return kind
    if any(_trial(kind).has_started for kind in _installed()):
        raise SandboxError(f"The sandbox failed its test. {why_none()} To run code without one, set `sandbox: none`.")
    return "none"


def for_own_code() -> Kind:
    """For our readers, which run no generated code and so may do without."""
    return next(filter(works, _installed()), "none")


def suited_to(listing: Listing, kind: Kind) -> Kind:
    """`kind`, unless another does better with this workspace."""
    if kind == "bubblewrap" and len(listing.hidden) > _MOST_MASKS and works("landlock"):
        return "landlock"
    return kind


def works(kind: Kind) -> bool:
    return kind in _installed() and not _trial(kind).problem


def why_none() -> str:
    problems = (f"{LABELS[kind]} {_trial(kind).problem}." for kind in _installed())
    return " ".join(problems) or "This system offers no sandbox."


def _installed() -> list[Kind]:
    if sys.platform == "linux":
        return ["bubblewrap", "landlock"] if shutil.which("bwrap") else ["landlock"]
    return ["sandbox-exec"] if os.path.exists(seatbelt.PROGRAM) else []


@cache
def _trial(kind: Kind) -> _Trial:
    """Raises SandboxError if the probe itself cannot run, which says nothing about the sandbox."""
    try:
        ended = _run_probe(kind)
        numbers = [int(word) for word in ended.stdout.split() if word.isdigit()]
        if len(numbers) != len(_PERMITTED + _FORBIDDEN):
            cause = one_line(last_line(ended.stderr), 200).rstrip(".") or f"exit code {ended.returncode}"
            if kind == "none" or ended.returncode < 0:
                raise SandboxError(f"The sandbox's test could not run: {cause}. Fix that, then try again.")
            _trial("none")
            return _Trial(f"does not start: {cause}", has_started=False)
        if numbers[1] in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(numbers[1], os.strerror(numbers[1]))
    except (OSError, subprocess.TimeoutExpired) as error:
        if isinstance(error, shutil.Error):  # a list of the files that could not be copied, each with its reason
            error.strerror = error.args[0][0][2]
        cause = getattr(error, "strerror", None) or f"it did not end in {_PATIENCE} s"
        raise SandboxError(
            f"The sandbox's test could not run: {cause}. It needs a little space in the temporary folder, so free "
            "some there, or name another in TMPDIR."
        ) from None
    faults = [f"could not {what}" for what, number in zip(_PERMITTED, numbers, strict=False) if number]
    faults += (f"could {what}" for what, number in zip(_FORBIDDEN, numbers[2:], strict=True) if not number)
    return _Trial(f"ran code that {' and '.join(faults)}" if faults else "")


def _run_probe(kind: Kind) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory(prefix="orchestrator-") as name, socket.create_server(("127.0.0.1", 0)) as server:
        workspace, files, scratch = folders = [Path(name).resolve() / part for part in ("work", "files", "scratch")]
        for folder in folders:
            folder.mkdir()
        targets = [workspace / "permitted", workspace / ".hidden", workspace.parent / "outside"]
        for target in targets:
            target.write_text("text")
        policy = Policy(kind, walk(workspace, files, lambda _path, _name: None), files)
        probe = [sys.executable, "-I", "-S", scratch / GUEST_PACKAGE / "probe.py", *targets, server.getsockname()[1]]
        return subprocess.run(
            policy.command(scratch, [*map(str, probe)]),
            cwd=files,
            env=policy.environment(scratch),
            input="",
            capture_output=True,
            errors="replace",
            timeout=_PATIENCE,
        )
