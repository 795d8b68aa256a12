"""Steps as YAML that a person can read and edit."""

import contextlib
import json
from dataclasses import asdict
from typing import Any

import yaml

from orchestrator.core.plan import Dependency, Step


def entry_of(step: Step) -> dict[str, Any]:
    """With only the keys that say something."""
    entry: dict[str, Any] = {"id": step.id, "task": step.task, "send_to": step.send_to}
    if step.depends_on:
        entry["depends_on"] = [_written_edge(edge) for edge in step.depends_on]
    for key in ("for_each", "when", "output"):
        if getattr(step, key) is not None:
            entry[key] = getattr(step, key)
    if step.run is not None:
        entry["run"] = _written_run(step.run)
    return entry


def dump_entries(entries: list[dict[str, Any]]) -> str:
    """Steps that have been through JSON, with their code as blocks again."""
    written = []
    for entry in entries:
        run = entry.get("run")
        written.append(entry | {"run": _Code(run)} if isinstance(run, str) else entry)
    return dump(written)


def dump(value: Any) -> str:
    text: str = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
    return text


def _written_edge(edge: Dependency) -> int | dict[str, Any]:
    if edge.kind == "sequential":
        return edge.step
    return asdict(edge)


def _written_run(text: str) -> Any:
    """A chart is a mapping, if that reads back as the same text."""
    with contextlib.suppress(ValueError, RecursionError):
        order = json.loads(text)
        if isinstance(order, dict) and json.dumps(order, ensure_ascii=False) == text:
            return order
    return _Code(text)


class _Code(str):
    """Written as a block, where no quote needs doubling."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> yaml.SequenceNode:
        """A list of ids or names stays on one line."""
        return super().represent_sequence(tag, sequence, all(isinstance(each, int | str) for each in sequence))


def _represent_code(dumper: _Dumper, code: _Code) -> yaml.ScalarNode:
    return dumper.represent_scalar("tag:yaml.org,2002:str", str(code), style="|")


_Dumper.add_representer(_Code, _represent_code)
