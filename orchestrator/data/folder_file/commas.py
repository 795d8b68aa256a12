"""In `{description: In euros, before tax.}`, YAML ends the text at the comma. People do not, so neither do we."""

from collections.abc import Collection, Iterator
from typing import Any

import yaml

from orchestrator.data.yaml_file import DEEPEST, Loader

_TEXT_KEYS = ("description", "sql", "where", "ask")


def with_quotes(text: str, keys: Collection[str]) -> str:
    """`text` with quotes around such values. Every line stays where it is. One of `keys` is never taken for text."""
    try:
        spans = list(_spans(list(_tokens(text)), keys))
    except yaml.YAMLError:
        return text  # the parser says what is wrong
    for start, end in reversed(spans):
        quoted = text[start:end].replace("'", "''")
        text = f"{text[:start]}'{quoted}'{text[end:]}"
    return text


def _tokens(text: str) -> Iterator[Any]:
    depth = 0
    for token in yaml.scan(text, Loader):
        depth += isinstance(token, yaml.FlowMappingStartToken | yaml.FlowSequenceStartToken)
        depth -= isinstance(token, yaml.FlowMappingEndToken | yaml.FlowSequenceEndToken)
        if depth > DEEPEST:
            raise yaml.YAMLError
        yield token


def _spans(tokens: list[Any], keys: Collection[str]) -> Iterator[tuple[int, int]]:
    for index, token in enumerate(tokens):
        if not isinstance(token, yaml.ValueToken) or getattr(tokens[index - 1], "value", None) not in _TEXT_KEYS:
            continue
        first = last = tokens[index + 1]
        if not isinstance(first, yaml.ScalarToken) or not first.plain:
            continue
        position = index + 2
        while isinstance(tokens[position], yaml.FlowEntryToken | yaml.ScalarToken):
            if isinstance(tokens[position], yaml.ScalarToken):
                last = tokens[position]
            position += 1
        if last is not first and last.value not in keys:
            yield _offset(first.start_mark), _offset(last.end_mark)


def _offset(mark: Any) -> int:
    return int(mark.index)
