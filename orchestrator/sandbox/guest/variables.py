"""Save and restore the kernel's variables. Pickles are written and read here alone, inside the sandbox."""

import hashlib
import importlib
import io
import pickle
import re
import sys
import types
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import pandas as pd

LARGEST = 256 * 2**20  # bytes for one variable
_FEWEST_ROWS, _MOST_COLUMNS = 2000, 300  # of a table that is stored by column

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


class _Table(NamedTuple):
    """A DataFrame whose columns and index are stored apart. Stored pickles name this class."""

    columns: Any
    attrs: dict[Any, Any]


class _Bounded(io.BytesIO):
    def __init__(self, room: int) -> None:
        self._room = room

    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > self._room:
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
                saved |= _pickled(_in_parts(name, value), folder, stored)
                first_name[id(value)] = name
            except Exception:
                lost.append(name)
    # `import scipy.stats` binds only `scipy`, so the submodules in use are listed too.
    parts = [name for name in list(sys.modules) if name.rpartition(".")[0] in modules.values() and "._" not in name]
    return {"saved": saved, "modules": modules, "submodules": parts, "aliases": aliases, "lost": lost}


def _in_parts(name: str, value: Any) -> dict[str, Any]:
    """A large table by column, so that changing one column stores one column."""
    if type(value) is not pd.DataFrame or len(value) < _FEWEST_ROWS or not 1 < value.shape[1] <= _MOST_COLUMNS:
        return {name: value}
    columns = (value.iloc[:, n].reset_index(drop=True).rename(None) for n in range(value.shape[1]))
    parts = {f"{name}/{n}": column for n, column in enumerate(columns)}
    return parts | {f"{name}/index": value.index, name: _Table(value.columns, value.attrs)}


def _pickled(parts: dict[str, Any], folder: str, stored: list[str]) -> dict[str, str]:
    digests, room = {}, LARGEST
    for name, part in parts.items():
        cloudpickle.dump(part, buffer := _Bounded(room))
        room -= buffer.tell()
        digests[name] = digest = hashlib.sha256(buffer.getbuffer()).hexdigest()
        if digest not in stored:
            Path(folder, digest).write_bytes(buffer.getbuffer())
    return digests


def _unpickled(name: str, folder: str, saved: dict[str, str]) -> Any:
    value = pickle.loads(Path(folder, saved[name]).read_bytes())
    if not isinstance(value, _Table):
        return value
    table = pd.concat([_unpickled(f"{name}/{n}", folder, saved) for n in range(len(value.columns))], axis=1)
    table.index, table.columns, table.attrs = _unpickled(f"{name}/index", folder, saved), value.columns, value.attrs
    return table


def load(namespace: dict[str, Any], folder: str, manifest: dict[str, Any]) -> list[str]:
    """Returns the names that could not be brought back."""
    lost = list(manifest["lost"])
    for name, module in [*manifest["modules"].items(), *(("", part) for part in manifest["submodules"])]:
        try:
            imported = importlib.import_module(module)
            namespace.update({name: imported} if name else {})
        except Exception:
            lost += [name] if name else []
    for name in (name for name in manifest["saved"] if "/" not in name):
        try:
            namespace[name] = _at_home(_unpickled(name, folder, manifest["saved"]), namespace)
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
