"""`sessions`: list, rename and delete."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from orchestrator.cli.records import list_sessions
from orchestrator.cli.ui.screen import Screen
from orchestrator.errors import UsageError
from orchestrator.session.api import absolute
from orchestrator.session.deleting import delete, folder_in
from orchestrator.text import counted, one_line
from orchestrator.transcript.file import FILE_NAME
from orchestrator.transcript.load import summary
from orchestrator.transcript.titles import write_title


def sessions(arguments: Namespace) -> int:
    screen, folder = Screen(as_json=arguments.json), absolute(arguments.sessions)
    if arguments.action == "rename":
        if arguments.id is None or not arguments.title:
            raise UsageError("Write it as: orchestrator sessions rename ID TITLE")
        _rename(screen, folder_in(folder, arguments.id), " ".join(arguments.title))
        return 0
    if arguments.action == "delete":
        if arguments.id is None or arguments.title:
            raise UsageError("Write it as: orchestrator sessions delete ID, for one session at a time.")
        return _delete(screen, folder_in(folder, arguments.id), is_agreed=arguments.yes)
    if arguments.id is not None:
        raise UsageError("`sessions list` takes no id. `orchestrator show ID` displays one session.")
    list_sessions(screen, folder)
    return 0


def _rename(screen: Screen, session: Path, title: str) -> None:
    title = write_title(session, title)
    if screen.as_json:
        screen.answer(json.dumps({"session": session.name, "title": title}))
    else:
        screen.answer(f"Session {session.name} is now called: {title}")


def _delete(screen: Screen, session: Path, *, is_agreed: bool) -> int:
    if not (is_agreed or _user_agrees(screen, session)):
        return 1
    deleted = delete(session)
    screen.answer(json.dumps(asdict(deleted), default=str) if screen.as_json else f"Deleted {deleted.session}.")
    if deleted.kept_in:
        screen.note(
            f"It had changed files of yours. Their earlier versions stay in {deleted.kept_in}, "
            f"and `orchestrator undo {deleted.kept_in.name}` still works."
        )
    return 0


def _user_agrees(screen: Screen, session: Path) -> bool:
    row = summary(session / FILE_NAME)
    screen.note(f"{row.id} has {counted(row.turns, 'turn')}: {one_line(row.title, 80)}")
    if not (sys.stdin and sys.stdin.isatty()):
        screen.note("Nothing was deleted, as there is no terminal to ask in. Pass --yes to delete it.", "yellow")
        return False
    if screen.choose("Delete it for good, with the files that it made? y (yes) or n (no): ", "yn") == "y":
        return True
    screen.note("Nothing was deleted.")
    return False
