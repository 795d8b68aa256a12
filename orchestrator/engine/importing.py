"""Import what a team file names as `file.py:name` or `module:name`."""

import hashlib
import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from orchestrator.errors import TeamError, did_you_mean


def load(reference: str, folder: Path | None = None) -> Any:
    """`folder` is where to look besides the installed packages."""
    source, _, name = reference.rpartition(":")
    if not source or not name:
        raise TeamError(f"{reference!r} names nothing to import. Write it as file.py:name or module:name.")
    path = ((folder or Path()) / source).resolve()
    if source.endswith(".py") and not path.is_file():
        nearby = (file.name for file in path.parent.glob("*.py"))
        raise TeamError(f"{path} does not exist. Paths are relative to the team file.{did_you_mean(path.name, nearby)}")
    if folder and (home := str(path.parent if source.endswith(".py") else folder)) not in sys.path:
        sys.path.append(home)  # last, so that it can import its neighbours and shadows nothing
    try:
        module = _from_file(path) if source.endswith(".py") else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise TeamError(
            f"Importing {source} failed with {type(error).__name__}: {error}. Fix it, or install what it needs."
        ) from None
    if not hasattr(module, name):
        raise TeamError(f"{source} defines no {name!r}.{did_you_mean(name, vars(module))}")
    return getattr(module, name)


def _from_file(path: Path) -> ModuleType:
    source = path.read_bytes()
    name = f"{path.stem}_{hashlib.sha256(bytes(path) + source).hexdigest()[:8]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            # Not the import system, which would leave a __pycache__ among the user's files.
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
