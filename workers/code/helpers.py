"""The user's functions that generated code may call. They are read here, and imported only inside the sandbox."""

import ast
import importlib.util
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.plugin import OptionError, StepError, did_you_mean, parse_python

_ALWAYS_ALLOWED = {"print", "len", "read_table", "read_text"}
_PLAIN = (
    *(ast.Module, ast.Expr, ast.Assign, ast.Call, ast.keyword, ast.Name, ast.Constant, ast.List, ast.Tuple, ast.Dict),
    *(
        ast.Subscript,
        ast.Slice,
        ast.JoinedStr,
        ast.FormattedValue,
        ast.UnaryOp,
        ast.USub,
        ast.Load,
        ast.Store,
    ),
)


@dataclass(frozen=True, slots=True)
class Helper:
    name: str
    signature: str
    summary: str
    module: str  # its name if it is installed, or else its file's path
    source: str  # of that file; empty if it is installed


def read_helpers(references: Sequence[str], folder: Path) -> list[Helper]:
    """Each reference is `file.py` or `module`, with `:name` for one function rather than all the public ones."""
    helpers: list[Helper] = []
    for index, reference in enumerate(references):
        helpers += _helpers_at(reference, folder, ["functions", index])
    return helpers


def _helpers_at(reference: str, folder: Path, place: list[str | int]) -> Iterator[Helper]:
    module, wanted = reference, ""
    if ":" in reference[2:]:  # not the colon of a drive
        module, _, wanted = reference.rpartition(":")
    own_file = _own_file(module, folder)
    try:
        path = own_file or _installed_file(module) or _file_for(module, folder)
        source = importlib.util.decode_source(path.read_bytes())
        defined = {node.name: node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}
    except (OSError, ImportError, SyntaxError, ValueError) as error:
        raise OptionError(place, f"Cannot read {module}: {error}.") from None
    if wanted and wanted not in defined:
        raise OptionError(place, f"{module} defines no {wanted!r}.{did_you_mean(wanted, defined)}")

    public = [name for name in defined if not name.startswith("_")]
    names = [wanted] if wanted else public
    for name in names:
        signature = _signature(defined[name])
        summary = ast.get_docstring(defined[name]) or ""
        if own_file:
            yield Helper(name, signature, summary, str(own_file), source)
        else:
            yield Helper(name, signature, summary, module, "")


def _own_file(module: str, folder: Path) -> Path | None:
    if module.endswith(".py"):
        return folder / module
    path = _file_for(module, folder)
    return path if path.is_file() else None


def _file_for(module: str, folder: Path) -> Path:
    return folder / f"{module.replace('.', '/')}.py"


def _installed_file(module: str) -> Path | None:
    spec = importlib.util.find_spec(module)
    if spec and spec.origin:
        return Path(spec.origin)
    return None


def _signature(function: ast.FunctionDef) -> str:
    signature = f"{function.name}({ast.unparse(function.args)})"
    if function.returns:
        signature += f" -> {ast.unparse(function.returns)}"
    return signature


def check_only_calls(code: str, helpers: Collection[str], variables: Collection[str]) -> None:
    """Raises StepError unless the code does no more than call the helpers and keep their results."""
    allowed = _ALWAYS_ALLOWED.union(helpers)
    rule = f"Only assignments and calls to these are allowed: {', '.join(sorted(allowed)[:40])}."
    tree = parse_python(code)
    if tree is None:
        raise StepError(f"This is not valid Python. {rule}")
    assigned = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    known = allowed.union(variables)
    for statement in tree.body:
        for node in ast.walk(statement):
            is_foreign_call = isinstance(node, ast.Call) and getattr(node.func, "id", None) not in allowed - assigned
            is_unknown = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id not in known
            if not isinstance(node, _PLAIN) or is_foreign_call or is_unknown:
                raise StepError(f"`{ast.unparse(statement)[:80]}` was not run. {rule}")
        known |= {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
