"""The user's files: undo, --output and exports."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from orchestrator import EditedSince, OrchestratorError, Transcript
from orchestrator.sandbox import backups
from orchestrator.session.output import copy_artifacts
from orchestrator.session.undo import undo, undone_turns
from orchestrator.transcript.load import load
from support.home import TESTS, until
from support.model_server import python, text_of

COLLIDE = (
    "import os\nos.replace('bills/a.txt', 'bills/b.txt')\nos.remove('bills/c.txt')\nopen('bills/d.txt', 'w').write('D')"
)


@pytest.fixture
def bills(home):
    (folder := home.workspace / "bills").mkdir()
    for name in "abc":
        (folder / f"{name}.txt").write_text(name.upper())
    return folder


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def filer(writable="{workspace}/bills", **options):
    return {"Filer": {"type": "code", "writable": [writable], "approve": False, **options}}


ORIGINAL = {"a.txt": "A", "b.txt": "B", "c.txt": "C"}


@pytest.mark.parametrize("writable", ["{workspace}/bills", "{workspace}"])
def test_a_rename_that_collides_is_undone(home, server, bills, sandbox, writable):
    (bills / "c.txt").chmod(0o600)
    session = home.session(workers=filer(writable, sandbox=sandbox))
    server.say(python(COLLIDE), python("1"))
    assert "bills/a.txt -> bills/b.txt" in " ".join(session.ask("@Filer tidy").warnings)
    session.ask("@Filer count")
    assert contents(bills) == {"b.txt": "A", "d.txt": "D"}
    undone = session.undo()
    assert contents(bills) == ORIGINAL and (bills / "c.txt").stat().st_mode & 0o777 == 0o600
    assert (undone.turn, undone.removed) == (1, ("bills/d.txt",))
    assert (undone.kept_in / "bills/d.txt").read_text() == "D"
    with pytest.raises(OrchestratorError, match="no change"):
        session.undo()


def test_turns_are_undone_one_at_a_time_and_unchanged_files_are_not_kept(home, server, bills):
    server.say(*(python(f"open('bills/a.txt', 'w').write('{text}')") for text in ("one", "two")))
    with home.session(workers=filer()) as session:
        session.ask("@Filer first"), session.ask("@Filer second")
    assert sorted(contents(session.folder / "undo/copies").values()) == ["A", "one"]
    assert home.cli("undo", "last").stdout == "Restored bills/a.txt.\n" and contents(bills)["a.txt"] == "one"
    assert json.loads(home.cli("undo", "last", "--json").stdout)["turn"] == 1 and contents(bills) == ORIGINAL


def test_a_later_edit_stops_undo_and_is_kept(home, server, bills):
    server.say(python(COLLIDE))
    with home.session(workers=filer()) as session:
        session.ask("@Filer tidy")
        (bills / "b.txt").write_text("mine")
        with pytest.raises(EditedSince, match=r"bills/b\.txt"):
            session.undo()
    refused = home.cli("undo", "last")
    assert refused.returncode == 1 and "--yes" in refused.stderr and contents(bills) == {"b.txt": "mine", "d.txt": "D"}
    assert home.cli("undo", "last", "--yes").returncode == 0 and contents(bills) == ORIGINAL
    assert [path.read_text() for path in session.folder.glob("replaced/*/bills/b.txt")] == ["mine"]


def test_with_no_sandbox_the_prompt_is_true_and_changes_are_reported(home, server, bills):
    session = home.session(workers={"Sh": {"type": "shell", "sandbox": "none"}}, approve=True)
    server.say("```bash\nsort -u bills/a.txt > bills/a.txt\n```")
    [warning] = session.ask("@Sh sort it").warnings
    assert "bills/a.txt written" in warning
    assert "cannot be changed" not in text_of(server.requests[0]) and "no sandbox" in text_of(server.requests[0])
    assert (
        contents(bills)["a.txt"] == "" and session.undo().restored == ("bills/a.txt",) and contents(bills) == ORIGINAL
    )


def test_code_that_failed_after_a_change_is_not_run_again(home, server, bills):
    server.default = python("with open('bills/a.txt', 'a') as file: file.write('+')\n1 / 0")
    assert home.session(workers=filer()).ask("@Filer add one").stop == "TaskFailure"
    assert contents(bills)["a.txt"] == "A+"


def test_files_that_cannot_be_read_are_moved_back_or_named(home, server, bills, monkeypatch):
    put_file = backups.CheckpointStore.put_file

    def refuse_bills(store, source):
        if source.parent == bills:
            raise PermissionError
        return put_file(store, source)

    monkeypatch.setattr(backups.CheckpointStore, "put_file", refuse_bills)
    session = home.session(workers=filer())
    server.say(python("import os\nos.rename('bills/a.txt', 'bills/z.txt')\nos.remove('bills/c.txt')"))
    assert "There is no copy of bills/c.txt" in session.ask("@Filer tidy").warnings[-1]
    assert session.undo().lost == ("bills/c.txt",) and contents(bills) == {"a.txt": "A", "b.txt": "B"}


def test_nothing_runs_if_the_backup_fails(home, server, bills):
    session = home.session(workers=filer())
    (session.folder / "undo").write_text("in the way")
    server.say(python(COLLIDE))
    assert "Cannot back up" in session.ask("@Filer tidy").message and contents(bills) == ORIGINAL


def test_what_a_killed_process_had_done_is_undone(home, server, bills):
    server.say(python(f"{COLLIDE}\nimport time\ntime.sleep(60)"))
    with home.spawn("run", "@Filer tidy", "--team", home.team(workers=filer())) as process:
        until((bills / "d.txt").exists)
        process.kill()
    assert home.cli("undo", "last").returncode == 1  # nobody saw how it left b.txt
    assert home.cli("undo", "last", "--yes").returncode == 0 and ORIGINAL.items() <= contents(bills).items()


def killed_at(count, *arguments):
    """Runs a command that kills itself just before it would put a file in place, or remove one, for the nth time."""
    program = f"""
import itertools, os, sys
from orchestrator.cli import main
calls = itertools.count(1)
def hook(event, details):
    if event in ("os.rename", "os.remove") and "/bills/" in str(details) and next(calls) == {count}:
        os.kill(os.getpid(), 9)
sys.addaudithook(hook)
sys.exit(main())"""
    return subprocess.run([sys.executable, "-P", "-c", program, *map(str, arguments)], capture_output=True).returncode


@pytest.mark.parametrize("count", [1, 4, 8, 11])
def test_an_undo_that_is_killed_can_be_run_again(home, server, bills, count):
    server.say(python(COLLIDE))
    with home.session(workers=filer()) as session:
        session.ask("@Filer tidy")
    assert killed_at(count, "undo", "last") == -signal.SIGKILL
    Transcript("last").undo()
    assert contents(bills) == ORIGINAL


def test_the_first_format_of_the_journal_is_read(home, bills):
    shutil.copytree(TESTS / "cases/undo-1", folder := home.root / "session/undo")
    entry = next(folder.glob("*.json"))
    entry.write_text(entry.read_text().replace("WORKSPACE", str(home.workspace)))

    assert undo(folder.parent, home.workspace, overwrite=False).restored == ("bills/gone.txt",)
    assert contents(bills)["gone.txt"] == "A"


def write(home, server, code, output, **options):
    server.say(python(code))
    return home.cli("run", "@Coder write", "--team", home.team("Coder"), "--output", output, "--yes", **options)


def test_output_never_overwrites_an_input(home, server, bills):
    before = (home.workspace / "sales.csv").read_text()
    done = write(home, server, "read_table('sales.csv').head(1).to_csv('sales.csv', index=False)", ".")
    assert (home.workspace / "sales.csv").read_text() == before and "sales.new.csv" in done.stderr
    assert (home.workspace / "sales.new.csv").read_text() == "region,amount\nnorth,10\n"
    write(home, server, "import glob\nopen('a.txt', 'w').write(str(len(glob.glob('bills/*'))))", "bills")
    assert contents(bills) == ORIGINAL | {"a.new.txt": "3"}


@pytest.mark.parametrize("output", [".", "out", "../elsewhere"])
def test_earlier_output_is_replaced_and_can_be_brought_back(home, server, output):
    for text in ("old", "new"):
        write(home, server, f"open('n.txt', 'w').write('{text}')", output)
    assert [path.read_text() for path in (home.workspace / output).glob("n*.txt")] == ["new"]
    assert Transcript("last").undo().restored and (home.workspace / output / "n.txt").read_text() == "old"


def test_output_that_is_killed_or_runs_out_of_space_leaves_the_older_file(home, server, monkeypatch):
    (target := home.root / "bills/n.txt").parent.mkdir()
    target.write_text("old")
    server.default = python("open('n.txt', 'w').write('new')")
    arguments = "run", "@Coder write", "--team", home.team("Coder"), "--output", target.parent
    assert killed_at(1, *arguments) == -signal.SIGKILL and target.read_text() == "old"

    def full(*_):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(backups.Backups, "begin", lambda *_: None)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OrchestratorError, match=f"Cannot write {target}: No space"):
        list(copy_artifacts(load(home.transcript()), target.parent))
    assert target.read_text() == "old"


def test_an_export_is_never_misnamed_nor_written_over_an_input(home, server):
    write(home, server, "len(read_table('sales.csv'))", "out")
    for name in ("report.pdf", "report.PPTX"):
        refused = home.cli("export", "last", "-o", name)
        assert refused.returncode == 2 and "html" in refused.stderr and not (home.workspace / name).exists()
    assert home.cli("export", "last", "--format", "md", "-o", "sales.csv").returncode == 2
    assert (home.workspace / "sales.csv").read_text().startswith("region")
    for _ in range(2):
        assert home.cli("export", "last", "-o", "report.txt").returncode == 0
    assert (home.workspace / "report.txt").read_text().startswith("# Session")


def test_earlier_output_that_is_read_has_become_an_input(home, server):
    write(home, server, "open('n.txt', 'w').write('one')", "out")
    write(home, server, "import glob\nopen('n.txt', 'w').write(open(glob.glob('*/*.txt')[0]).read() * 2)", "out")
    assert contents(home.workspace / "out") == {"n.txt": "one", "n.new.txt": "oneone"}


def test_changes_that_are_already_undone_do_not_stand_for_the_turn_before(home, server, bills):
    server.say(*(python(f"open('bills/{name}.txt', 'w').write('x')") for name in "ab"))
    session = home.session(workers=filer())
    session.ask("@Filer first"), session.ask("@Filer second")
    (bills / "b.txt").write_text("B")
    assert session.undo().restored == () and contents(bills)["a.txt"] == "x"


def test_a_stopped_program_says_what_it_had_changed(home, server, bills):
    server.say(python("import os, time\nos.remove('bills/a.txt')\ntime.sleep(60)"))
    session = home.session(workers=filer())
    for item in session.stream("@Filer tidy"):
        if item.type == "ActionStarted" and item.kind == "python":
            until(lambda: not (bills / "a.txt").exists())
            session.stop()
    assert "Your files were changed: bills/a.txt deleted." in item.warnings and session.undo().restored


def test_the_record_of_undone_turns_is_read():
    assert undone_turns(TESTS / "cases" / "undone-1") == {2}
