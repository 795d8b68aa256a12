"""Renaming and deleting sessions."""

import json
import shutil

import pytest

from orchestrator import Session, Transcript
from orchestrator.transcript.titles import read_title
from support.home import TESTS
from support.model_server import python


@pytest.fixture
def recorded(home):
    with home.session("Echo") as session:
        session.ask("@Echo the first request")
    return session


def listed(home):
    return [json.loads(line) for line in home.cli("sessions", "--json").stdout.splitlines()]


def test_a_title_replaces_the_first_request_even_while_the_session_is_open(home):
    session = home.session("Echo")
    session.ask("@Echo the first request")
    assert listed(home)[0]["title"] == "@Echo the first request"
    assert home.cli("sessions", "rename", "last", "März [bold]\n", "report").returncode == 0
    assert "März [bold] report" in home.cli("sessions").stdout
    assert listed(home)[0]["request"] == "@Echo the first request"


def test_stored_titles_are_read_and_a_damaged_one_costs_only_the_title(home, recorded):
    assert read_title(TESTS / "cases/title-1") == "Revenue by region"
    (recorded.folder / "title.json").write_text("[")
    assert listed(home)[0]["title"] == "@Echo the first request"


@pytest.mark.parametrize(
    "words",
    [("rename", "last", " "), ("rename", "last"), ("rename", "last", "x" * 201), ("delete",), ("delete", "", "--yes")],
)
def test_misuse_exits_2_and_changes_nothing(home, recorded, words):
    before = listed(home)
    assert home.cli("sessions", *words).returncode == 2
    assert listed(home) == before


def test_delete_needs_consent_and_a_session_that_is_not_in_use(home, recorded):
    refused = home.cli("sessions", "delete", recorded.id, input="y\n")
    assert (refused.returncode, "--yes" in refused.stderr) == (1, True)
    with Session.open(recorded.id):
        in_use = home.cli("sessions", "delete", recorded.id, "--yes")
    assert in_use.returncode != 0 and "in use" in in_use.stderr and recorded.folder.exists()
    assert home.cli("sessions", "delete", "--yes", recorded.id).returncode == 0
    assert listed(home) == [] and not list(home.sessions.rglob("transcript.jsonl"))


def test_a_folder_outside_the_sessions_is_never_deleted(home, recorded):
    shutil.copytree(recorded.folder, home.root / "mine")
    (home.sessions / "linked").symlink_to(home.root / "mine")
    for name in (home.root / "mine", "linked"):
        assert home.cli("sessions", "delete", name, "--yes").returncode == 2
    assert (home.root / "mine/transcript.jsonl").exists()


def test_a_fork_a_skill_and_an_undo_outlast_their_session(home, server):
    (home.workspace / "bills").mkdir()
    (home.workspace / "bills/a.txt").write_text("A")
    server.say(python("total = 42\nopen('bills/a.txt', 'w').write('B')"), python("total"))
    filer = {"type": "code", "writable": ["{workspace}/bills"], "approve": False}
    with home.session(workers={"Filer": filer}) as session:
        session.ask("@Filer a confidential request")
        skill = session.save_skill()
    fork = Transcript(session.id).fork()

    assert home.cli("sessions", "delete", session.id, "--yes").returncode == 0

    assert [(row["id"], row["origin"]) for row in listed(home)] == [(fork.id, session.id)]
    left = [path.read_bytes() for path in (home.sessions / ".deleted").rglob("*") if path.is_file()]
    assert b"A" in left and b"confidential" not in b"".join(left)
    assert (home.sessions / "skills" / f"{skill}.json").exists() and (home.workspace / "sales.csv").exists()
    assert home.cli("undo", session.id).returncode == 0 and (home.workspace / "bills/a.txt").read_text() == "A"
    with Session.open(fork.id) as copy:
        assert copy.ask("@Filer the total").message == "42"
