"""No command loses a file of the user's, or leaves litter among them."""

import shutil
import subprocess
import sys

import pytest

from orchestrator import OrchestratorError, Transcript
from orchestrator.sandbox.backups import Backups
from orchestrator.session.undo import undo
from orchestrator.transcript.partials import replacing_tidily, sweep
from support.home import until
from support.model_server import python


def test_an_export_replaces_only_an_unedited_export(home):
    with home.session("Echo") as session:
        session.ask("@Echo one")
        Transcript(session.id).save("out.md")
    with home.session("Echo") as other:
        other.ask("@Echo two")
    Transcript(other.id).save("out.md")
    assert other.id in (home.workspace / "out.md").read_text()
    for name in ("out.md", "mynotes.md"):
        with (home.workspace / name).open("a") as file:
            file.write("mine")
        with pytest.raises(OrchestratorError, match=name):
            Transcript(other.id).save(name)
        assert (home.workspace / name).read_text().endswith("mine")


def test_renames_that_were_killed_are_undone_and_other_new_files_are_listed(home, server):
    (bills := home.workspace / "bills").mkdir()
    for number in range(20):
        (bills / f"{number}.txt").write_text(str(number))
    code = "import os, time\nos.mkdir('bills/x')\nfor n in range(7): os.rename(f'bills/{n}.txt', f'bills/x/{n}.txt')"
    server.say(python(f"{code}\nopen('bills/log', 'w').close()\ntime.sleep(60)"))
    team = home.team(workers={"Filer": {"type": "code", "writable": ["{workspace}/bills"], "approve": False}})
    with home.spawn("run", "@Filer tidy", "--team", team) as process:
        until((bills / "log").exists)
        process.kill()
    assert "left: bills/log" in home.cli("undo", "last").stdout
    found = {path.relative_to(bills).as_posix(): path.read_text() for path in bills.rglob("*.txt")}
    assert found == {f"{number}.txt": str(number) for number in range(20)}


def test_changes_that_were_killed_while_being_carried_over_are_undone(home):
    (session := home.root / "session").mkdir()
    old, new = home.workspace / "sales.csv", home.workspace / "done/sales.csv"
    Backups(session).begin(1, [old, new])
    new.parent.mkdir()
    old.rename(new)
    undone = undo(session, home.workspace, overwrite=False)
    assert (undone.restored, undone.removed, undone.left) == (("sales.csv",), ("done/sales.csv",), ())


def test_files_that_there_is_no_room_to_copy_are_refused_before_any_is_copied(home):
    (session := home.root / "session").mkdir()
    with (home.workspace / "huge").open("wb") as file:
        file.truncate(shutil.disk_usage(session).free * 2)  # it takes no space itself
    with pytest.raises(OrchestratorError, match="Cannot back up"):
        Backups(session).begin(1, list(home.workspace.iterdir()))
    assert not list(session.iterdir())


def test_the_next_start_removes_what_a_killed_write_left_and_nothing_else(home):
    theirs = {"x.partial", f".{'a' * 32}.partial", "sales.csv"}
    for name in theirs:
        (home.workspace / name).touch()
    program = (
        "import os, pathlib\nfrom orchestrator.transcript.partials import replacing_tidily\n"
        "with replacing_tidily(pathlib.Path('big.csv')): os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", program])
    assert len(list(home.workspace.iterdir())) == 4
    home.cli("sessions")
    with replacing_tidily(home.workspace / "live.csv"):
        sweep()
    assert {path.name for path in home.workspace.iterdir()} == theirs | {"live.csv"}


def test_a_batch_leaves_a_file_of_one_unended_line_alone(home):
    (home.workspace / "asks.jsonl").write_text('{"request": "@Echo hi"}\n')
    (mine := home.workspace / "mine.json").write_text('{"id": 7, "name": "Ada"}')
    assert home.cli("batch", "asks.jsonl", "-o", "mine.json", "--team", home.team("Echo")).returncode == 2
    assert mine.read_text() == '{"id": 7, "name": "Ada"}'
