"""The Python that runs generated code, and what of its installation the sandbox must let it read."""

import json
import os
import site
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from orchestrator.errors import OptionError

_QUESTION = """
import importlib.util, json, sys
missing = [name for name in ("ipykernel", "pandas", "cloudpickle") if not importlib.util.find_spec(name)]
print(json.dumps([sys.executable, sys.prefix, sys.base_prefix, missing, sys.version_info >= (3, 11)]))
"""


@dataclass(frozen=True, slots=True)
class Python:
    executable: str
    prefixes: tuple[str, ...]
    user_site: tuple[str, ...] = ()

    def readable(self) -> list[str]:
        """A prefix can be as wide as /usr, so only the parts that running code needs."""
        prefixes = sorted({*self.prefixes, str(Path(self.executable).resolve().parent.parent)})
        parts = [f"{prefix}/{part}" for prefix in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg")]
        return [path for path in (*parts, *self.user_site) if os.path.exists(path)]


@cache
def own_python() -> Python:
    user_site = (site.getusersitepackages(),) if site.ENABLE_USER_SITE else ()
    return Python(sys.executable, (sys.prefix, sys.base_prefix), user_site)


@cache
def python_at(path: Path) -> Python:
    """`path` is an interpreter, or an environment's folder."""
    program = next((inner for inner in (path / "bin/python", path / "Scripts/python.exe") if inner.exists()), path)
    try:
        answer = subprocess.run([program, "-I", "-c", _QUESTION], capture_output=True, timeout=30, check=True).stdout
        executable, prefix, base_prefix, missing, is_recent = json.loads(answer)
    except (OSError, ValueError, subprocess.SubprocessError):
        raise OptionError(
            ["python"], f"{program} does not run as Python. Name an interpreter or an environment."
        ) from None
    if not is_recent:
        raise OptionError(["python"], f"{program} is older than Python 3.11. Name a newer one.")
    if missing:
        raise OptionError(["python"], f"The kernel needs more there. Run: {program} -m pip install {' '.join(missing)}")
    return Python(executable, (prefix, base_prefix))
