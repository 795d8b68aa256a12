"""`eval`."""

import json
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from orchestrator.cli.batch import carry_out, set_up
from orchestrator.cli.ui.drawing import scores
from orchestrator.cli.ui.screen import Screen
from orchestrator.errors import UsageError
from orchestrator.session.api import absolute
from orchestrator.session.batch.files import Item
from orchestrator.session.batch.freshness import code_digests
from orchestrator.session.batch.scoring import read_cases, score
from orchestrator.text import counted, one_line


def evaluate(arguments: Namespace) -> int:
    path = absolute(arguments.requests)
    arguments.output = arguments.output or absolute(arguments.sessions) / f"{path.stem}.results.jsonl"
    team, workspace = set_up(arguments)
    config = team.configured((), workspace)
    setup = [config, arguments.yes, *code_digests(config.team, team.folder)]
    lines = list(read_cases(path, json.dumps(setup, sort_keys=True, default=asdict)))
    if not lines:
        raise UsageError(f'{path} has no cases. Write each as {{"request": "...", "expect": {{"contains": "..."}}}}.')
    results, unusable = carry_out(arguments, team, workspace, iter(lines), len(lines), is_test=True)
    report = score([line for line in lines if isinstance(line, Item)], results.path, results.stale) | {
        "bad_lines": unusable
    }
    if arguments.json:
        Screen().answer(json.dumps(report))
    else:
        _show(report)
    return int(bool(unusable or report["failures"]))


def _show(report: dict[str, Any]) -> None:
    screen = Screen()
    for failure in report["failures"]:
        why = one_line("; ".join(failure["why"]), 300)
        screen.answer(f"Failed {failure['id']}: {why} (session {failure['session'] or 'not started'})")
    screen.answer_with(scores([*report["groups"].items(), ("all", report["total"])]))
    if report["bad_lines"]:
        screen.note(f"{counted(report['bad_lines'], 'bad line')} not scored.", "yellow")
