"""Our own code inside the sandbox: the guest, and whatever else the caller hands in."""

import compileall
import functools
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

GUEST = Path(__file__).parent / "guest"
GUEST_PACKAGE = "_orchestrator"  # stored variables name it and its modules

_BEING_WRITTEN = shutil.ignore_patterns("*.pyc.*")  # by another process that compiles the same folder


@dataclass(frozen=True, slots=True)
class Package:
    """Modules that are put beside the guest's, and `texts` that are written there for them, by file name."""

    folder: Path
    texts: Mapping[str, str] = field(default_factory=dict)


def install(scratch: Path, handed: Package | None) -> None:
    target = scratch / GUEST_PACKAGE
    if handed:
        _compile(GUEST)
        _compile(handed.folder)
        shutil.copytree(handed.folder, target, ignore=_BEING_WRITTEN)
        for name, text in handed.texts.items():
            (target / name).write_text(text, encoding="utf-8")
    shutil.copytree(GUEST, target, ignore=_BEING_WRITTEN, dirs_exist_ok=True)


@functools.cache
def _compile(folder: Path) -> None:
    """The bytecode is copied along with the source, which spares every start the compiling."""
    if os.access(folder, os.W_OK):
        compileall.compile_dir(folder, quiet=2)
