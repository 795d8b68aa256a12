"""The commands that read recorded sessions and run nothing from them."""

import json
import shutil
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from orchestrator import Session, background
from orchestrator.cli.terminal import overrides_in
from orchestrator.cli.ui import drawing
from orchestrator.cli.ui.screen import Screen
from orchestrator.engine.plan_file.parameters import settings_in
from orchestrator.errors import UsageError
from orchestrator.session import fork as forking
from orchestrator.session import replay as replaying
from orchestrator.session.api import absolute
from orchestrator.session.export import BINARY_FORMATS, render, save
from orchestrator.session.plans import Params
from orchestrator.team.loading import load_team
from orchestrator.team.team import Team
from orchestrator.text import counted, harmless, one_line
from orchestrator.transcript.file import is_locked
from orchestrator.transcript.load import Recording, find, load, summary, transcripts_in


def show(arguments: Namespace) -> int:
    display(Screen(as_json=arguments.json, all_to_output=True), _recording(arguments))
    return 0


def replay(arguments: Namespace) -> int:
    team = load_team(arguments.team) if arguments.team else None
    return 0 if check_replay(Screen(as_json=arguments.json), _recording(arguments), team) else 1


def fork(arguments: Namespace) -> int:
    path = forking.fork(_recording(arguments), arguments.turn, absolute(arguments.sessions))
    if overrides := overrides_in(arguments):
        try:
            Session.open(path, **overrides).close()
        except BaseException:
            shutil.rmtree(path.parent)
            raise
    print(json.dumps({"session": path.parent.name}) if arguments.json else path.parent.name)
    return 0


def export(arguments: Namespace) -> int:
    params = settings_in(arguments.param, "--param")
    write_export(Screen(), _recording(arguments), arguments.format, arguments.output, params)
    return 0


def list_sessions(screen: Screen, folder: Path) -> None:
    paths = transcripts_in(folder)
    for row in map(summary, paths):
        state = "Running" if row.stop == "Unfinished" and is_locked(folder / row.id) else row.stop
        start = f"{row.id}  {row.updated[:10]}  {row.turns:>3} {'turn ' if row.turns == 1 else 'turns'}  {state:<11} "
        line = start + one_line(row.title, max(20, screen.console.width - len(start)))
        screen.answer(json.dumps(asdict(row)) if screen.as_json else line)
    if not paths:
        screen.note(f"There are no sessions in {folder}.")


def display(screen: Screen, recording: Recording) -> None:
    for turn, result in zip(recording.state.turns, recording.results(), strict=True):
        if screen.as_json:
            screen.answer(json.dumps(result.to_dict() | {"request": turn.opening.message}))
            continue
        screen.note("\n".join([f"{turn.number}> {turn.opening.message}", *turn.steers]), "bold")
        screen.show(*(drawing.action(a.worker, a.kind, a.text, a.outcome) for a in turn.actions if a.has_effects))
        if result.plan:
            screen.show(drawing.plan_tree(result.plan, most=200))
        screen.result(result, turn.ending.at - turn.opening.at if turn.ending else None)
        screen.note("")


def check_replay(screen: Screen, recording: Recording, team: Team | None) -> bool:
    outcome = background.submit(replaying.replay(recording, team)).result()
    for notice in outcome.notices:
        screen.note(f"Notice: {notice}", "yellow")
    if screen.as_json:
        screen.answer(json.dumps({"session": recording.id, "matches": outcome.matches, **asdict(outcome)}))
    else:
        screen.answer(outcome.difference or f"The replay matches: {counted(len(recording.state.turns), 'turn')}.")
    return outcome.matches


def write_export(
    screen: Screen, recording: Recording, format: str | None, file: str | None, params: Params | None = None
) -> None:
    if file and file != "-":
        for note in save(recording, absolute(file), format, params):
            screen.note(f"! {note}", "yellow")
        screen.note(f"Wrote {absolute(file)}")
    elif format in BINARY_FORMATS:
        raise UsageError(f"A .{format} file cannot be printed. Name a file with -o.")
    else:
        text = render(recording, format or ("yaml" if params else "md"), params)
        print(harmless(text) if sys.stdout.isatty() else text, end="")


def _recording(arguments: Namespace) -> Recording:
    return load(find(arguments.id, absolute(arguments.sessions)))
