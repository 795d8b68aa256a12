"""Give a `run` step's query, code or chart its parameters, each as a value that cannot be read as anything else.

What comes of it is an ordinary action: it is shown for approval, recorded and rerun with the values in it.
"""

import ast
import json
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping

from orchestrator.core.plan import as_words
from orchestrator.core.syntax import parse_python, replace_nodes, statements_in
from orchestrator.engine.plan_file.parameters import Value
from orchestrator.errors import StepError

IN_BRACES = re.compile(r"\{([A-Za-z_]\w*)\}", re.ASCII)
CHART_TEXTS = ("title", "name")


def bound(language: str, text: str, values: Mapping[str, Value]) -> str:
    """Raises StepError."""
    if language == "sql":
        from orchestrator.data.sql import parameters

        return parameters.bound(text, values)
    if language == "python":
        return _python(text, values)
    if language == "bash":
        lines = [f"{name}={shlex.quote(as_words(values[name]))}" for name in names_used(language, text, values)]
        return "\n".join([*lines, text])
    return _chart(text, values)


def names_used(language: str, text: str, known: Collection[str]) -> list[str]:
    """The parameters that it asks for. A variable counts only if it is `known`. Raises StepError if it is not valid."""
    if language == "sql":
        from orchestrator.data.sql.parameters import parameters_in

        return parameters_in(text)
    if language == "bash":
        return [name for name in known if re.search(rf"\$\{{?{name}\b", text)]
    if language == "python":
        _check_python(text)
        names = [name for name in known if name in _variables(text)]
        for query in _queries_with_parameters(text):
            names += names_used("sql", str(query.value), known)
        return names
    order = _order(text)
    return IN_BRACES.findall(" ".join(str(order.get(key)) for key in CHART_TEXTS))


def queries_in(nodes: Iterable[ast.AST]) -> Iterator[ast.Constant]:
    """The plain texts that this code hands to `sql`."""
    for node in nodes:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "sql" and node.args:
            query = node.args[0]
            if isinstance(query, ast.Constant) and isinstance(query.value, str):
                yield query


def nodes_in(code: str) -> Iterator[ast.AST]:
    for statement in statements_in(code):
        yield from ast.walk(statement)


def _queries_with_parameters(code: str) -> list[ast.Constant]:
    return [query for query in queries_in(nodes_in(code)) if re.search(r"\$[A-Za-z_]", str(query.value))]


def _variables(code: str) -> set[str]:
    return {node.id for node in nodes_in(code) if isinstance(node, ast.Name)}


def _check_python(code: str) -> None:
    if parse_python(code) is not None:
        return
    try:
        ast.parse(code)
    except SyntaxError as error:
        raise StepError(f"Line {error.lineno} of the code is not valid Python: {error.msg}.") from None
    except (ValueError, RecursionError, MemoryError):
        raise StepError("The code is not valid Python.") from None


def _python(code: str, values: Mapping[str, Value]) -> str:
    queries: dict[ast.expr | ast.stmt, str] = {}
    for query in _queries_with_parameters(code):
        queries[query] = repr(bound("sql", str(query.value), values))
    used = _variables(code)
    assignments = [f"{name} = {value!r}" for name, value in values.items() if name in used]
    return "\n".join([*assignments, replace_nodes(code, queries)])


def _order(text: str) -> dict[str, object]:
    try:
        order = json.loads(text)
    except (ValueError, RecursionError):
        order = None
    if not isinstance(order, dict) or "kind" not in order:
        raise StepError("A chart is a mapping with a `kind`, such as {kind: bar, x: region, y: [revenue]}.")
    return order


def _chart(text: str, values: Mapping[str, Value]) -> str:
    order = _order(text)
    for key in CHART_TEXTS:
        if order.get(key) is not None:
            order[key] = IN_BRACES.sub(lambda match: as_words(values.get(match[1], match[0])), str(order[key]))
    return json.dumps(order, ensure_ascii=False)
