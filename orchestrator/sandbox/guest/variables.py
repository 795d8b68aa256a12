"""Save and restore the kernel's variables. Pickles are written and read here alone, inside the sandbox."""

import hashlib
import importlib
import io
import pickle
import re
import sys
import types
from pathlib import Path
from typing import Any

import cloudpickle

LARGEST = 256 * 2**20  # bytes for one variable

_given: dict[str, Any] = {}
_INTERNAL = re.compile(r"_+|_i+|_i?\d+|__\w+__|_[iod]h|_exit_code|In|Out")


def ignore(namespace: dict[str, Any]) -> None:
    """What is defined now is not the code's own."""
    _given.update(namespace)


def own(namespace: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in namespace.items()
        if not _INTERNAL.fullmatch(name) and not (name in _given and _given[name] is value)
    }


class _Bounded(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > LARGEST:
            raise MemoryError
        return super().write(data)


def save(namespace: dict[str, Any], folder: str, stored: list[str]) -> dict[str, Any]:
    """Pickle each value into `folder`, named by its digest, unless that is among those already `stored`."""
    saved: dict[str, str] = {}
    modules: dict[str, str] = {}
    aliases: dict[str, str] = {}
    lost: list[str] = []
    first_name: dict[int, str] = {}
    for name, value in own(namespace).items():
        if isinstance(value, types.ModuleType):
            modules[name] = value.__name__
        elif id(value) in first_name:
            aliases[name] = first_name[id(value)]
        elif isinstance(value, io.IOBase) and value.closed:
            continue  # what a `with open(...)` leaves behind
        elif not type(value).__module__.startswith("matplotlib"):  # figures are closed after each cell
            try:
                buffer = _Bounded()
                cloudpickle.dump(value, buffer)
                digest = hashlib.sha256(buffer.getbuffer()).hexdigest()
                if digest not in stored:
                    Path(folder, digest).write_bytes(buffer.getbuffer())
                saved[name], first_name[id(value)] = digest, name
            except Exception:
                lost.append(name)
    # `import scipy.stats` binds only `scipy`, so the submodules in use are listed too.
    parts = [name for name in list(sys.modules) if name.rpartition(".")[0] in modules.values() and "._" not in name]
    return {"saved": saved, "modules": modules, "submodules": parts, "aliases": aliases, "lost": lost}


def load(namespace: dict[str, Any], folder: str, manifest: dict[str, Any]) -> list[str]:
    """Returns the names that could not be brought back."""
    lost = list(manifest["lost"])
    for name, module in [*manifest["modules"].items(), *(("", part) for part in manifest["submodules"])]:
        try:
            imported = importlib.import_module(module)
            namespace.update({name: imported} if name else {})
        except Exception:
            lost += [name] if name else []
    for name, digest in manifest["saved"].items():
        try:
            namespace[name] = _at_home(pickle.loads(Path(folder, digest).read_bytes()), namespace)
        except Exception:
            lost.append(name)
    for name, original in manifest["aliases"].items():
        if original in namespace:
            namespace[name] = namespace[original]
        else:
            lost.append(name)
    return sorted(lost)


def _at_home(value: Any, namespace: dict[str, Any]) -> Any:
    """An unpickled function has a private copy of the globals; give it the live ones again."""
    if not isinstance(value, types.FunctionType) or value.__globals__.get("__name__") != "__main__":
        return value
    function = types.FunctionType(value.__code__, namespace, value.__name__, value.__defaults__, value.__closure__)
    function.__kwdefaults__ = value.__kwdefaults__
    function.__dict__.update(value.__dict__)
    return function
