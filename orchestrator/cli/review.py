"""Confirm a plan before it runs."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from orchestrator import Result, Session
from orchestrator.cli.ui import drawing
from orchestrator.cli.ui.screen import Screen
from orchestrator.errors import UsageError
from orchestrator.text import one_line

Resume = Callable[..., Result]

_CHOICES = "Run it? y (yes), c (change it in words), e (edit it) or n (drop it): "
_REMARK = "#! "
_GUIDE = """\
Save and close to go on. An empty file keeps the plan as it was.
send_to: {workers} or User.
depends_on: [1] waits for step 1. for_each: 1 repeats a step for each {{item}}."""


def review(screen: Screen, session: Session, result: Result, resume: Resume) -> Result:
    """Ask about the held plan until it has run or is dropped."""
    while session.held_plan:
        screen.show(drawing.plan_graph(result.plan))
        for warning in result.warnings:
            screen.note(warning, "yellow")
        try:
            match screen.choose(_CHOICES, "ycen"):
                case "y":
                    result = resume()
                case "c":
                    if change := screen.ask("What should change? "):
                        result = resume(change=change, plan_only=True)
                case "e":
                    result = _edit(screen, session, resume) or result
                case _:
                    result = session.drop_plan()
        except UsageError as error:
            screen.note(str(error), "red")
    return result


def _edit(screen: Screen, session: Session, resume: Resume) -> Result | None:
    """A mistake reopens the file with the complaint. None if the user gives up, by emptying it or leaving it so."""
    text, remarks = session.held_plan, _GUIDE.format(workers=", ".join(session.workers))
    with tempfile.TemporaryDirectory(prefix="orchestrator-") as folder:
        path = Path(folder, "plan.yaml")
        while True:
            path.write_text(text + "".join(f"{_REMARK}{line}\n" for line in remarks.split("\n")), encoding="utf-8")
            _open_editor(path)
            lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
            edited = "\n".join(line for line in lines if not line.startswith(_REMARK)).rstrip() + "\n"
            if not edited.strip() or edited == text:
                screen.note("The plan is as it was.")
                return None
            try:
                return resume(plan=path, plan_only=True)
            except UsageError as error:
                complaint = one_line(str(error).replace(str(path), path.name), 500)
            screen.note(complaint, "red")
            text, remarks = edited, f"{complaint}\nFix that, or close the file unchanged to give up the edit."


def _open_editor(path: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    try:
        code = subprocess.run([*shlex.split(editor, posix=os.name != "nt"), str(path)]).returncode
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot start the editor {editor}: {error}. Name another in EDITOR.") from None
    if code:
        raise UsageError(f"The editor ended with code {code}, so the plan is as it was.")
