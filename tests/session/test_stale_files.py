"""Nobody answers from an old copy of a file, or an old variable, without saying so."""

import json
import shutil

import pandas as pd
import pytest

from orchestrator import Session, Transcript
from orchestrator.sandbox.copies import RECORD, Copies
from orchestrator.sandbox.kernel.origins import after_cell
from support.home import TESTS
from support.model_server import python, text_of

DOUBLE = python("df = read_table('sales.csv')\ndf['amount'] *= 2\ndf.to_csv('sales.csv', index=False)")
TOTAL = python("read_table('sales.csv').amount.sum()")
EDITED = "region,amount\nnorth,1000\nsouth,73\n"


def kept(folder, name):
    return [path.read_text() for path in folder.glob(f"replaced/*/{name}")]


def test_workers_say_which_version_they_used_until_the_users_edit_wins(home, server):
    session = home.session("Coder", "Analyst")
    server.say(DOUBLE, TOTAL)
    server.default = "```sql\nSELECT SUM(amount) FROM sales\n```"
    session.ask("@Coder double it")
    (home.workspace / "sales.csv").touch()
    coded, queried = session.ask("@Coder total"), session.ask("@Analyst total")
    assert coded.message == "84" and "changed copy of sales.csv" in coded.warnings[0]
    assert "42" in queried.message and queried.check == "disputed" and "your own sales.csv" in queried.warnings[0]

    (home.workspace / "sales.csv").write_text(EDITED)
    queried = session.ask("@Analyst total now")
    assert queried.check == "confirmed" and not queried.warnings
    server.say(TOTAL)
    coded = session.ask("@Coder total now")
    assert coded.message == "1073" and "replaced" in coded.warnings[0]
    assert kept(session.folder, "sales.csv") == ["region,amount\nnorth,20\nsouth,64\n"]
    assert Transcript(session.id).replay().difference is None
    assert Transcript(session.id).replay(home.root / "team.yaml").difference is None


@pytest.mark.parametrize("has_record", [True, False])
def test_an_edit_wins_after_a_resume_and_in_a_fork(home, server, has_record):
    server.say(DOUBLE)
    server.default = TOTAL
    with home.session("Coder") as session:
        session.ask("@Coder double it")
    if not has_record:  # as in a session of an earlier release
        (session.folder / RECORD).unlink()
    with Session.open(Transcript(session.id).fork().id) as unedited:
        assert unedited.ask("@Coder total").message == "84"
    (home.workspace / "sales.csv").write_text(EDITED)
    for id in (Transcript(session.id).fork().id, session.id):
        with Session.open(id) as later:
            assert later.ask("@Coder total").message == "1073"


def test_a_file_that_the_user_makes_later_wins_over_the_sessions(home, server):
    session = home.session(workers={"Sh": {"type": "shell"}})
    server.say("```bash\necho ours > n.txt\n```", *["```bash\ncat n.txt\n```"] * 2)
    session.ask("@Sh write")
    shutil.copy(session.folder / "files/n.txt", home.workspace)
    assert not session.ask("@Sh read").warnings
    (home.workspace / "n.txt").write_text("theirs")
    assert session.ask("@Sh read").message == "theirs" and kept(session.folder, "n.txt") == ["ours\n"]


def test_the_first_format_of_the_record_is_read(home):
    (files := home.root / "session/files").mkdir(parents=True)
    shutil.copy(TESTS / "cases/copies-1.json", files.parent / RECORD)
    (files / "t.txt").write_text("copy")
    (home.workspace / "t.txt").write_text("A")
    copies = Copies(files.parent, home.workspace)
    assert copies.differs("t.txt") and not copies.set_aside_outdated(["t.txt"])
    (home.workspace / "t.txt").unlink()
    assert list(copies.set_aside_outdated(["t.txt"])) == ["t.txt"]
    assert json.loads((files.parent / RECORD).read_text())["files"] == {}


def test_the_model_is_told_of_variables_older_than_their_file_also_after_a_restart(home, server):
    def told():
        return "sales.csv has changed" in text_of(server.requests[-1]).rpartition("Variables:")[2]

    server.say(python("df = read_table('sales.csv')"), python("total = df.amount.sum()"))
    with home.session("Coder") as session:
        session.ask("@Coder load"), session.ask("@Coder add")
        assert not told()
    (home.workspace / "sales.csv").write_text(EDITED)
    again = python("df = read_table('sales.csv')\ntotal = df.amount.sum()\ntotal")
    server.say(python("total"), python("total"), python("total"), again, python("total"))
    with Session.open(session.id) as later:
        insisted = later.ask("@Coder show the old total")
        assert "total, from before sales.csv changed" in server.last and told()
        assert (insisted.message, insisted.check) == ("42", "disputed")
        assert "total, from before sales.csv changed" in insisted.warnings[0]
        mended = later.ask("@Coder show")
        assert (mended.message, mended.check, mended.warnings) == ("1073", "unchecked", ())
        assert later.ask("@Coder show").message == "1073" and not told()
    assert Transcript(session.id).replay(home.root / "team.yaml").difference is None


@pytest.mark.parametrize(
    ("code", "stamp"),
    [
        ("df = read_table('t.csv')\ndf.sum()", "new"),
        ("df = pd.concat([df, read_table('t.csv')])", "old"),
        ("df['x'] = read_table('t.csv').x", "old"),
        ("df += read_table('t.csv')", "old"),
        ("with open('t.csv') as f:\n    df = f.read()\n    print(df)", "new"),
    ],
)
def test_a_variable_is_as_old_as_the_oldest_thing_in_it(code, stamp):
    before = {"saved": {"df": "1"}, "origins": {"df": {"t.csv": "old"}}}
    after = {"saved": {"df": "2"}, "aliases": {}, "lost": []}
    assert after_cell(before, after, code, {"t.csv": "new"}, has_failed=False) == {"df": {"t.csv": stamp}}


def test_a_change_is_noticed_however_the_file_was_read(home, server):
    table = pd.DataFrame({"name": ["a", "b"], "n": [1, 2]})
    table.to_parquet("p.parquet")
    table.to_excel("x.xlsx", index=False)
    table.assign(password="hunter2!x").to_csv("users.csv", index=False)
    reads = "a = pd.read_parquet('p.parquet')\nb = read_table('x.xlsx')\nc = read_table('users.csv')"
    server.say(python(reads), python("d = sql('SELECT * FROM sales')"), python("1"))
    session = home.session("Coder")
    session.ask("@Coder load"), session.ask("@Coder query")
    names = ("p.parquet", "x.xlsx", "users.csv", "sales.csv")
    for path in map(home.workspace.joinpath, names):
        path.write_bytes(path.read_bytes())
    session.ask("@Coder go on")
    assert [name for name in names if f"{name} has changed" not in text_of(server.requests[-1])] == []
