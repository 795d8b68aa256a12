"""A DuckDB file in the workspace is read as a SQLite file is."""

import json
import struct
import subprocess
import sys

import duckdb
import pytest

from orchestrator.data.readers.profile import describe
from orchestrator.data.readers.tables import read_table
from support.model_server import python, sql

SECRET = "hunter2-9f8e7d6c"
HOLD = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
SETUP = f"""
    CREATE TYPE tier AS ENUM ('gold', 'plain');
    CREATE TABLE people (id int PRIMARY KEY, name text, tier tier, password text, tags text[], ref uuid);
    INSERT INTO people VALUES (1, 'Ana', 'gold', '{SECRET}', ['a'], uuid()), (2, 'Bo', NULL, 'x', NULL, NULL);
    CREATE TABLE bills (payer int REFERENCES people, total decimal(10, 2), due date, at_time timestamptz, paid bool);
    INSERT INTO bills VALUES (1, 10.25, '2026-01-02', now(), true), (1, 5, NULL, NULL, NULL),
        (NULL, 1, NULL, NULL, NULL);
    COMMENT ON TABLE bills IS 'One for each visit'; COMMENT ON COLUMN bills.total IS 'In euros';
    CREATE SCHEMA old; CREATE TABLE old.bills AS SELECT 7 AS total;
    CREATE VIEW large AS SELECT * FROM bills WHERE total > 6;
"""


def make(file, more=""):
    with duckdb.connect(file) as database:
        database.execute(SETUP + more)
    return file


@pytest.mark.parametrize("name", ["firm.duckdb", "firm.db"])
def test_schemas_views_keys_and_comments_are_described(tmp_path, name):
    found = describe(make(tmp_path / name))
    tables = {table["part"]: table for table in found["tables"]}
    assert {part: table["rows"] for part, table in tables.items()} == {
        "bills": 3,
        "large": 1,
        "people": 2,
        "old.bills": 1,
    }
    payer, total, *others = tables["bills"]["columns"]
    assert (payer["references"], payer["type"]) == (["people", "id"], "int")
    assert (total["type"], total["comment"], tables["bills"]["comment"]) == ("float", "In euros", "One for each visit")
    assert [column["type"] for column in others] == ["datetime", "datetime", "bool"]
    assert found["withheld"] == ["password"] and SECRET not in json.dumps(found, default=str)


def test_a_view_reads_no_other_file(tmp_path):
    (tmp_path / "other.csv").write_text("a\n1\n")
    found = describe(make(tmp_path / "firm.duckdb", f"CREATE VIEW far AS FROM '{tmp_path}/other.csv'"))
    assert len(found["tables"]) == 4 and "reads another file" in found["unread"][0]


def test_rows_that_are_only_in_the_log_are_read_and_nothing_is_written(tmp_path):
    file = make(tmp_path / "firm.duckdb")
    with duckdb.connect(file) as database:
        database.execute("PRAGMA disable_checkpoint_on_shutdown; INSERT INTO old.bills VALUES (8)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert len(before) == 2 and list(read_table(file, "old.bills").total) == [7, 8]
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def as_if_newer(data):
    """The header has a checksum, which is of its words of 8 bytes."""
    header = data[8:12] + struct.pack("<Q", 500) + data[20:4096]
    checksum = 5381
    for (word,) in struct.iter_unpack("<Q", header):
        checksum ^= word * 0xBF58476D1CE4E5B9 % 2**64
    return struct.pack("<Q", checksum) + header + data[4096:]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (as_if_newer, "upgrade duckdb"),
        (lambda data: data[:5000], "damaged"),
        (lambda data: b"a,b\n1,2\n", "damaged"),
    ],
)
def test_a_newer_or_broken_file_gives_the_cause(tmp_path, change, cause):
    file = make(tmp_path / "firm.duckdb")
    file.write_bytes(change(file.read_bytes()))
    assert cause in describe(file)["unread"][0]


def test_text_with_the_same_letters_is_still_text(tmp_path):
    (tmp_path / "birds.csv").write_text("count,n,DUCK\n1,2,3\n")
    assert read_table(tmp_path / "birds.csv").DUCK[0] == 3


def test_a_locked_file_is_read_once_it_is_closed_and_code_never_gets_its_secrets(home, server):
    file = make(home.workspace / "firm.duckdb")
    (home.workspace / "sales.csv").unlink()
    session = home.session("Coder", workers={"Analyst": {"type": "sql", "attempts": 1}}, limits={"attempts": 1})
    with subprocess.Popen([sys.executable, "-c", HOLD, file], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert "open for writing" in session.ask("@Analyst go").message
        server.say(python("print(len(open('firm.duckdb', 'rb').read()))"))
        assert "open for writing" in session.ask("@Coder go").message

    server.say(sql("SELECT sum(total) AS n FROM bills JOIN people ON payer = id WHERE tier = 'gold'"))
    assert session.ask("@Analyst go").tables[0]["rows"] == [[15.25]]
    server.say(python("print(list(read_table('firm.duckdb', 'people')))"))
    assert session.ask("@Coder go").message.startswith("['id', 'name', 'tier', 'tags', 'ref']")
    server.say(python("import duckdb\nprint(duckdb.connect('firm.duckdb', read_only=True).sql('FROM people'))"))
    assert session.ask("@Coder go").stop == "TaskFailure"
    assert SECRET not in json.dumps(server.requests, default=str)
