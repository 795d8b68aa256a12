"""`batch`."""

import contextlib
import json
import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from orchestrator import background
from orchestrator.cli.logs import start_logging
from orchestrator.cli.ui import drawing
from orchestrator.cli.ui.screen import Screen, reserve_output
from orchestrator.cli.ui.view import working
from orchestrator.core.events import Notice, Progress
from orchestrator.errors import UsageError
from orchestrator.session.api import absolute
from orchestrator.session.batch.files import BadLine, Item, Results, lines_of, read_requests
from orchestrator.session.batch.freshness import Freshness
from orchestrator.session.batch.running import Batch, LocalRunner, Mode, Runner
from orchestrator.session.setup import describe
from orchestrator.team.overrides import Overrides
from orchestrator.team.team import Team
from orchestrator.text import counted, one_line

MOST_JOBS = 1024


def batch(arguments: Namespace) -> int:
    team, workspace = set_up(arguments)
    requests, screen, started = absolute(arguments.requests), Screen(), time.monotonic()
    total = sum(1 for _ in lines_of(requests))
    results, unusable = carry_out(arguments, team, workspace, read_requests(requests), total)
    stops = dict(results.stops.most_common())
    if arguments.json:
        summary = {"stops": stops, "bad_lines": unusable, "usage": asdict(results.usage)}
        summary["stale"] = [json.loads(key) for key in results.stale]
        screen.answer(json.dumps(summary))
    else:
        counts = [f"{count:,} {stop}" for stop, count in stops.items()]
        if unusable:
            counts.append(counted(unusable, "bad line"))
        if results.stale:
            counts.append(counted(len(results.stale), "stale result"))
        screen.answer(
            f"{', '.join(counts) or 'No requests'} | {drawing.spending(results.usage, time.monotonic() - started)}"
        )
    expected = {"Completed", "Clarification"} if arguments.plan_only else {"Completed"}
    return int(bool(unusable or results.stale or stops.keys() - expected))


def set_up(arguments: Namespace) -> tuple[Team, Path]:
    reserve_output()
    start_logging(arguments)
    if not 1 <= arguments.jobs <= MOST_JOBS:
        raise UsageError(f"--jobs is how many requests run at once. Give 1 to {MOST_JOBS:,}.")
    if absolute(arguments.requests) == absolute(arguments.output):
        raise UsageError("The results would go into the requests' own file. Name another with -o.")
    workspace = absolute(arguments.workspace or ".")
    return Overrides(arguments.team, arguments.model, arguments.base_url, workspace).resolve(None)


def carry_out(
    arguments: Namespace,
    team: Team,
    workspace: Path,
    lines: Iterator[Item | BadLine],
    total: int,
    *,
    is_test: bool = False,
) -> tuple[Results, int]:
    """Do what is still to be done. Also returns how many lines could not be used."""
    requests, sessions, screen, done = absolute(arguments.requests), absolute(arguments.sessions), Screen(), 0
    workers = team.make_workers().values()
    team.check_models(team.roles(workers))
    screen.banner(describe(team, team.roles(workers), workers, arguments.yes))
    _allow_many_open_files()

    results = Results(absolute(arguments.output), retry_failed=arguments.retry_failed)
    with contextlib.closing(results), working(screen) as report:

        def on_line(number: int, problem: str | None) -> None:
            nonlocal done
            done += 1
            if problem:
                report(Notice(f"{requests.name}: line {number}: {one_line(problem, 300)}"))
            report(Progress(f"{done:,} of {total:,}", done, max(total, done)))

        runner: Runner
        mode = Mode(approve=arguments.yes, plan_only=bool(arguments.plan_only))
        if arguments.ray:
            from orchestrator.session.batch.cluster import RayRunner

            runner = RayRunner(arguments.ray, team, workspace, sessions, arguments.jobs, mode)
        else:
            runner = LocalRunner(team, report, mode)
        freshness = Freshness(workspace, {worker.name: worker for worker in workers}, doubts_databases=is_test)
        work = Batch(runner, results, sessions, workspace, arguments.retry_failed, on_line, freshness)
        try:
            return results, background.run(work.run(lines, arguments.jobs))
        except KeyboardInterrupt:
            screen.note("Stopped. The same command goes on from here.", "yellow")
            raise


def _allow_many_open_files() -> None:
    """Each job holds a transcript, a lock and a connection, and a kernel a dozen more."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))
