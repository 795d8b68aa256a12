"""Read an evaluation's cases, and score them from the results of their batch."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator.session.batch.expectations import fault_in, shortfalls
from orchestrator.session.batch.files import BadLine, Item, key_of, lines_of, read_requests
from orchestrator.session.batch.running import staleness


def read_cases(path: Path, setup: str) -> Iterator[Item | BadLine]:
    """Each is marked with what it asks and of whom (`setup`), so that no result is taken for another question's."""
    lines: dict[str | int, int] = {}
    for item in read_requests(path):
        if isinstance(item, BadLine):
            yield item
        elif fault := fault_in(item.expect):
            yield BadLine(item.line, fault)
        elif lines.setdefault(item.id, item.line) != item.line:
            yield BadLine(item.line, f"Line {lines[item.id]} has the id {item.id!r} too. Give each case its own.")
        else:
            asked = json.dumps([setup, item.turns, item.workspace, item.files], default=str)
            yield replace(item, mark=hashlib.sha256(asked.encode()).hexdigest()[:12])


def score(cases: Sequence[Item], results: Path, stale: Mapping[str, list[str]]) -> dict[str, Any]:
    """A `stale` result says nothing about today's files, so it does not pass."""
    by_key = {key_of(result): result for result in (json.loads(line) for _, line in lines_of(results))}
    groups: dict[str, list[dict[str, Any]]] = defaultdict(list)
    failures = []
    for case in cases:
        result = by_key[case.key]
        why = list(shortfalls(case.expect, result))
        if case.key in stale:
            why = [staleness(stale[case.key])]
        groups[case.group].append(result | {"passed": not why})
        if why:
            failures.append({"id": case.id, "group": case.group, "session": result["session"], "why": why})
    return {
        "total": _totals([result for group in groups.values() for result in group]),
        "groups": {name: _totals(group) for name, group in groups.items() if name},
        "failures": failures,
    }


def _totals(results: Sequence[dict[str, Any]]) -> dict[str, float]:
    passed = sum(result["passed"] for result in results)
    return {
        "cases": len(results),
        "passed": passed,
        "accuracy": passed / max(len(results), 1),
        "calls": sum(result["usage"]["calls"] for result in results),
        "tokens": sum(result["usage"]["prompt_tokens"] + result["usage"]["completion_tokens"] for result in results),
        "seconds": round(sum(result["seconds"] for result in results), 2),
    }
