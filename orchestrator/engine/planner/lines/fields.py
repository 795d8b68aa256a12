"""The kind `Fields`: one table of the same facts from each of many documents.

    Fields: supplier (text), start (date), fee (number) | contracts/*.pdf

Only a folder that has many documents of a kind is offered it, so every other folder's prompt is as it was measured.
"""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from orchestrator.core.json_schema import object_schema
from orchestrator.core.plan import Schema, Step
from orchestrator.core.state import State
from orchestrator.data.documents import is_document
from orchestrator.data.readers.parts.names import matches
from orchestrator.engine.planner.lines.roles import roles_in
from orchestrator.errors import BadReply

FIELDS = "Fields"
FEWEST_DOCUMENTS = 5

_MOST_PATTERNS, _MOST_FIELDS = 8, 10
_TYPES: dict[str, Schema] = {
    "text": {"type": "string"},
    "number": {"type": "number"},
    "date": {"type": "string", "format": "date"},
    "yes or no": {"type": "boolean"},
}
_FIELD = re.compile(rf"([^,()|]+) \(({'|'.join(_TYPES)})\)")
_FIRST_WORD = re.compile(r"[^\W\d_]*")
_WILDCARD = re.compile(r"[*?\[\]{}]")


def document_sets(state: State) -> list[str]:
    """A pattern for each set of documents that share a folder, or their first word too. The largest comes first."""
    if not roles_in(state.rules.cards).reader:
        return []
    turn = state.turn
    tables = {table.source for table in turn.catalogue.tables}
    groups: dict[str, list[str]] = defaultdict(list)
    for name in turn.files:
        path = PurePosixPath(name)
        if is_document(name) and name not in tables and not _WILDCARD.search(str(path.parent)):
            folder = name.removesuffix(path.name)
            first_word = _FIRST_WORD.findall(path.stem)[0]
            for start in dict.fromkeys([folder + first_word, folder]):
                groups[start].append(name)
    sets: dict[tuple[str, ...], str] = {}  # by their files, so that each has one pattern
    for start, names in sorted(groups.items(), key=lambda group: (-len(group[1]), -len(group[0]))):
        if len(names) >= FEWEST_DOCUMENTS and not _has_only_strays(start, groups):
            sets.setdefault(tuple(names), _pattern(start, names))
    return list(sets.values())[:_MOST_PATTERNS]


def _has_only_strays(start: str, groups: dict[str, list[str]]) -> bool:
    """Whether it is the top folder, and holds one set and a few other documents. Those belong in no table."""
    largest = max((len(names) for other, names in groups.items() if other and "/" not in other), default=0)
    return not start and largest >= FEWEST_DOCUMENTS and len(groups[start]) - largest < FEWEST_DOCUMENTS


def _pattern(start: str, names: Sequence[str]) -> str:
    endings = sorted({PurePosixPath(name).suffix[1:] for name in names})
    if len(endings) == 1:
        return f"{start}*.{endings[0]}"
    return f"{start}*.{{{','.join(endings)}}}"


def rules_for(patterns: Sequence[str]) -> dict[str, str]:
    """For the grammar. Its rule `fields` is the whole reply."""
    types = " | ".join(f'"{name}"' for name in _TYPES)
    choices = " | ".join(json.dumps(pattern, ensure_ascii=False) for pattern in patterns)
    return {
        "fields": f'"{FIELDS}: " field (", " field){{0,{_MOST_FIELDS - 1}}} " | " ({choices})',
        "field": rf'[^ \n,()|{{}}] [^\n,()|{{}}]{{0,40}} " (" ({types}) ")"',
    }


def read_fields(state: State, text: str, step_id: int) -> Step:
    """Raises BadReply."""
    listed, _, pattern = text.strip().removeprefix(f"{FIELDS}:").partition(" | ")
    kinds = {re.sub(r"\W+", "_", name).strip("_").lower(): kind for name, kind in _FIELD.findall(listed)}
    reader = roles_in(state.rules.cards).reader
    if not (reader and kinds and all(kinds) and any(matches(name, pattern) for name in state.turn.files)):
        raise BadReply(f"Write it as: {FIELDS}: name (text), price (number) | folder/*.pdf")
    properties: dict[str, Any] = {}
    for name, kind in kinds.items():
        properties[name] = _TYPES[kind]
        if kind == "number":  # nobody has said in what, and one document's days may be another's months
            properties[f"{name}_unit"] = _TYPES["text"]
    task = f"Find the {', '.join(kinds)} in {{item}}"
    return Step(step_id, task, reader, for_each=pattern, output=object_schema(**properties))
