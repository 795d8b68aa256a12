"""The user's functions that generated code may call. They are read here, and imported only inside the sandbox."""

import ast
import importlib.util
from collections.abc import Collection, Sequence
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
    helpers = []
    for index, reference in enumerate(references):
        module, _, wanted = reference.rpartition(":") if ":" in reference[2:] else (reference, "", "")
        path = folder / (module if module.endswith(".py") else f"{module.replace('.', '/')}.py")
        is_own = path.is_file() or module.endswith(".py")
        try:
            spec = None if is_own else importlib.util.find_spec(module)
            source = importlib.util.decode_source(Path(spec.origin if spec and spec.origin else path).read_bytes())
            defined = {node.name: node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}
        except (OSError, ImportError, SyntaxError, ValueError) as error:
            raise OptionError(["functions", index], f"Cannot read {module}: {error}.") from None
        if wanted and wanted not in defined:
            raise OptionError(["functions", index], f"{module} defines no {wanted!r}.{did_you_mean(wanted, defined)}")
        for name, node in defined.items():
            if name == wanted or not (wanted or name.startswith("_")):
                signature = f"{name}({ast.unparse(node.args)})" + (
                    f" -> {ast.unparse(node.returns)}" if node.returns else ""
                )
                where = (str(path), source) if is_own else (module, "")
                helpers.append(Helper(name, signature, ast.get_docstring(node) or "", *where))
    return helpers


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
