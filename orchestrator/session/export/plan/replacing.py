"""Find the literals of a query, a program or a chart in its parse tree, and put a parameter in their place."""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from orchestrator.core.syntax import replace_nodes
from orchestrator.engine.plan_file.binding import CHART_TEXTS, nodes_in, queries_in
from orchestrator.engine.plan_file.parameters import Value
from orchestrator.errors import StepError

_TITLES = ("title", "set_title", "suptitle")  # what matplotlib and pandas call a chart's title


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    spelling: str
    default: Value  # a number only if a number is among the literals that it replaces

    @property
    def pattern(self) -> str:
        """Its spelling where that is not a part of a longer word, number or date."""
        return rf"(?<![^\W_])(?<!\d[-./,:]){re.escape(self.spelling)}(?![^\W_])(?![-./,:]\d)"

    def equals(self, literal: object) -> bool:
        if isinstance(literal, str):
            return literal == self.spelling
        return type(literal) in (int, float) and literal == self.default


def literals_of(language: str, text: str) -> list[Value]:
    """Those of a query or of Python that a parameter could replace."""
    if language == "sql":
        from orchestrator.data.sql.parameters import literals_in

        try:
            return literals_in(text)
        except StepError:
            return []
    found: list[Value] = []
    if language == "python":
        nodes = list(nodes_in(text))
        queries = list(queries_in(nodes))
        for query in queries:
            found += literals_of("sql", str(query.value))
        for node in _constants(nodes):
            if node not in queries and isinstance(node.value, str | int | float):
                found.append(node.value)
    return found


def with_parameter(language: str, text: str, parameter: Parameter) -> str:
    """`text` itself if it has no place for it."""
    if language == "sql":
        from orchestrator.data.sql.parameters import parameterised

        try:
            return parameterised(text, parameter.name, parameter.spelling, parameter.default)
        except StepError:
            return text
    if language == "python":
        return _in_python(text, parameter)
    if language == "chart":
        order = json.loads(text)
        texts = {key: in_words(order[key], parameter) for key in CHART_TEXTS if isinstance(order.get(key), str)}
        return text if order | texts == order else json.dumps(order | texts, ensure_ascii=False)
    return text


def in_words(text: str, parameter: Parameter) -> str:
    """In a task or a title. A placeholder that is there already is passed over."""
    found = re.compile(rf"(\{{[^{{}}\s]+\}})|{parameter.pattern}")
    return found.sub(lambda match: match[1] or f"{{{parameter.name}}}", text)


def _in_python(code: str, parameter: Parameter) -> str:
    name = parameter.name
    nodes = list(nodes_in(code))
    queries, titles = list(queries_in(nodes)), list(_titles(nodes))
    texts: dict[ast.expr | ast.stmt, str] = {}
    for node in _constants(nodes):
        value = node.value
        if parameter.equals(value):
            is_converted = isinstance(value, str) and not isinstance(parameter.default, str)
            texts[node] = f"str({name})" if is_converted else name
        elif not isinstance(value, str):
            continue
        elif node in queries:
            query = with_parameter("sql", value, parameter)
            if query != value:
                texts[node] = repr(query)
        elif (node in titles or PurePosixPath(value).suffix[1:].isalpha()) and re.search(parameter.pattern, value):
            texts[node] = _formatted(value, parameter)
    replaced = replace_nodes(code, texts)
    return re.sub(rf"(?m)^{name} = {name}\n", "", replaced)  # the code had given the value this very name


def _formatted(text: str, parameter: Parameter) -> str:
    """As an f-string, for a title or a file's name."""
    first, *rest = re.split(parameter.pattern, text)
    parts: list[ast.expr] = [ast.Constant(first)]
    for piece in rest:
        parts += [ast.FormattedValue(ast.Name(parameter.name), -1), ast.Constant(piece)]
    return ast.unparse(ast.JoinedStr(parts))


def _constants(nodes: list[ast.AST]) -> Iterator[ast.Constant]:
    """Without the words of an f-string and the patterns of a `match`, where a name would mean something else."""
    fixed: set[ast.AST] = set()
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            fixed.update(node.values)
        elif isinstance(node, ast.pattern):
            fixed.update(ast.walk(node))
    for node in nodes:
        if isinstance(node, ast.Constant) and node not in fixed and not isinstance(node.value, bool):
            yield node


def _titles(nodes: list[ast.AST]) -> Iterator[ast.expr]:
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg in _TITLES:
            yield node.value
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _TITLES:
            yield from node.args[:1]
