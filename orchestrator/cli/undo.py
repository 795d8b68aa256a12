"""`undo` and `/undo`."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict

from orchestrator import EditedSince, Session, Transcript
from orchestrator.cli.ui.screen import Screen
from orchestrator.session.api import absolute
from orchestrator.session.deleting import kept_for_undo
from orchestrator.text import some


def undo(arguments: Namespace) -> int:
    deleted = kept_for_undo(absolute(arguments.sessions), arguments.id)
    transcript = Transcript(deleted or arguments.id, sessions=arguments.sessions)
    return 0 if restore(Screen(as_json=arguments.json), transcript, overwrite=arguments.yes) else 1


def restore(screen: Screen, session: Session | Transcript, *, overwrite: bool = False) -> bool:
    """Whether everything is back."""
    try:
        undone = session.undo(overwrite=overwrite)
    except EditedSince as edited:
        screen.note(str(edited), "yellow")
        if not (screen.is_live and sys.stdin.isatty()):
            screen.note("Pass --yes to `orchestrator undo` to go ahead. A copy of your version is kept.")
            return False
        if screen.choose("Undo all the same, and keep a copy of your version? y (yes) or n (no): ", "yn") != "y":
            return False
        undone = session.undo(overwrite=True)
    if screen.as_json:
        screen.answer(json.dumps(asdict(undone), default=str))
    elif not (undone.restored or undone.removed or undone.lost or undone.left):
        screen.answer(f"Your files are already as they were before turn {undone.turn}.")
    else:
        for label, names in (("Restored", undone.restored), ("Removed", undone.removed)):
            if names:
                screen.answer(f"{label} {some(names)}.")
    if undone.left and not screen.as_json:
        screen.answer(f"These are new since the program that was killed began, and are left: {some(undone.left)}.")
    if undone.kept_in:
        screen.note(f"What turn {undone.turn} had left is kept in {undone.kept_in}")
    if undone.lost:
        screen.note(f"Could not restore {some(undone.lost)}: no copy was kept, or its folder is now a link.", "red")
    return not undone.lost
