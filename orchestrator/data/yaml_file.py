"""A YAML document that remembers its lines, so that every complaint can point at one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import yaml

from orchestrator.errors import TeamError, did_you_mean
from orchestrator.text import one_line

LARGEST_FILE = 1_000_000  # bytes
MOST_VALUES = 50_000  # once aliases are expanded
DEEPEST = 40

Loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
Place = Sequence[str | int]
_TYPE_NAMES = {
    "string": "text (put it in quotes)",
    "object": "a mapping of keys to values",
    "array": "a list",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "nothing",
}


@dataclass(slots=True)
class Document:
    name: str
    data: Any = None
    lines: dict[tuple[str | int, ...], int] = field(default_factory=dict)

    def fail(self, place: Place, problem: str) -> NoReturn:
        known = (self.lines.get(tuple(place[:depth])) for depth in range(len(place), -1, -1))
        line = next(filter(None, known), 1)
        path = ".".join(map(str, place))
        if path:
            problem = f"{path}: {problem}"
        raise TeamError(f"{self.name}:{line}: {problem}") from None

    def check(self, place: Place, value: Any, schema: dict[str, Any]) -> None:
        from jsonschema import Draft202012Validator

        errors = list(Draft202012Validator(schema).iter_errors(value))
        if not errors:
            return
        # A misspelt key explains a missing one, so it comes first.
        error = min(errors, key=lambda error: error.validator != "additionalProperties")
        place, found, rule = [*place, *error.absolute_path], error.instance, error.validator_value
        if error.validator == "additionalProperties" and isinstance(error.schema, dict) and isinstance(found, dict):
            allowed = error.schema.get("properties", {})
            key = next(key for key in found if key not in allowed)
            hint = did_you_mean(key, allowed) or f" Use: {_listed(allowed)}."
            self.fail([*place, key], f"Unknown key.{hint}")
        if error.validator == "type":
            types = rule if isinstance(rule, list) else [rule]
            wanted = " or ".join(_TYPE_NAMES[str(name)] for name in types)
            shown = "nothing" if found is None else one_line(repr(found), 60)
            self.fail(place, f"Expected {wanted}, but found {shown}.")
        if error.validator == "enum":
            self.fail(place, f"{found!r} is not one of: {_listed(rule)}.{did_you_mean(str(found), map(str, rule))}")
        self.fail(place, f"{one_line(error.message, 200)}.")


def read(path: Path, kind: str = "team file") -> Document:
    return parse(str(path), text_in(path, kind), kind)


def text_in(path: Path, kind: str) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise TeamError(f"Cannot read the {kind} {path}: {error.strerror}.") from None
    if len(data) > LARGEST_FILE:
        Document(str(path)).fail([], f"The file is over {LARGEST_FILE:,} bytes. Is it a {kind}?")
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeError:
        return data.decode("cp1252", errors="replace")


def parse(name: str, text: str, kind: str) -> Document:
    document = Document(name)
    try:
        _check_size(document, text, kind)
        loader = Loader(text)
        root = loader.get_single_node()
        document.data = root and _Builder(document, loader).build(root, (), 0)
    except yaml.YAMLError as error:
        mark, problem = (
            getattr(error, "problem_mark", None),
            getattr(error, "problem", None) or one_line(str(error), 99),
        )
        advice = "Indent with spaces, and put quotes around text that holds a colon or starts with a sign."
        raise TeamError(f"{name}:{mark.line + 1 if mark else 1}: Not valid YAML: {problem}. {advice}") from None
    return document


def _check_size(document: Document, text: str, kind: str) -> None:
    """Before any tree is built, which takes long for a large file and overflows the stack for a deep one."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, Loader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > DEEPEST:
            document.fail([], "It is nested too deeply. Flatten it.")
        if count > 3 * MOST_VALUES:  # a value may bring a key and an end
            document.fail([], f"It has over {MOST_VALUES:,} values. Is it a {kind}?")


class _Builder:
    def __init__(self, document: Document, loader: Any) -> None:
        self._document, self._loader, self._values = document, loader, 0

    def build(self, node: yaml.Node, place: tuple[str | int, ...], depth: int) -> Any:
        document = self._document
        document.lines.setdefault(place, node.start_mark.line + 1)
        self._values += 1
        if self._values > MOST_VALUES or depth > DEEPEST:
            document.fail(
                place[:1], f"Aliases or nesting make over {MOST_VALUES:,} values or {DEEPEST} levels. Use fewer."
            )
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*place, index), depth + 1) for index, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return node.value if node.tag.endswith((":timestamp", ":binary")) else self._scalar(node, place)

        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value in node.value:
            key = key_node.value if isinstance(key_node.value, str) else document.fail(place, "Keys must be text.")
            if key == "<<":
                for base in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    built = self.build(base, place, depth + 1)
                    inherited = (
                        built if isinstance(built, dict) else document.fail(place, "<< needs a mapping.")
                    ) | inherited
                continue
            first = document.lines.get((*place, key))
            document.lines[(*place, key)] = key_node.start_mark.line + 1
            if key in own:
                document.fail([*place, key], f"Already defined on line {first}. Rename or remove one of the two.")
            own[key] = self.build(value, (*place, key), depth + 1)
        return inherited | own

    def _scalar(self, node: yaml.Node, place: Place) -> Any:
        try:
            value = self._loader.construct_object(node)
            return int(value) if isinstance(value, float) and value == int(value) else value
        except (ValueError, KeyError, OverflowError):
            self._document.fail(place, "This value cannot be read. Give a finite number, or put it in quotes.")


def _listed(names: Any) -> str:
    return ", ".join(map(str, names))
