"""Secret columns reach no model, query or code, and the rest of their tables does. Every secret here is made up."""

import contextlib
import gzip
import json
import sqlite3
import subprocess
import sys

import pandas as pd
import psycopg
import pytest

from orchestrator import Session, Transcript
from orchestrator.data.readers import profile
from orchestrator.data.readers.tables import batches
from orchestrator.models.hub import cache_folder
from support.model_server import python, sql, word

SECRET = "q8Zr41xkT0pw"
USERS = f"name,password,age\nann,{SECRET},30\nbob,{SECRET}2,12\n"
RECORDS = [{"name": "ann", "password": SECRET, "age": 30}, {"name": "bob", "password": f"{SECRET}2", "age": 12}]


def write_tables(folder):
    """Returns the names of files that each hold the same two users."""
    frame = pd.DataFrame(RECORDS)
    nested = [{"name": row["name"], "age": row["age"], "logins": [{"password": SECRET}]} for row in RECORDS]
    (folder / "users.csv").write_text(USERS)
    (folder / "titled.csv").write_text("Staff list\n\n" + USERS.replace(",", ";"), encoding="utf-16")
    (folder / "tabbed.txt").write_text(USERS.replace(",", "\t"))
    (folder / "packed.csv.gz").write_bytes(gzip.compress(USERS.encode()))
    (folder / "nested.json").write_text(json.dumps(nested))
    frame.to_excel(folder / "book.xlsx", index=False)
    frame.to_parquet(folder / "lake.parquet")
    frame.to_html(folder / "page.html", index=False)
    with contextlib.closing(sqlite3.connect(folder / "app.db")) as database:
        frame.to_sql("people", database, index=False)
    return [
        "users.csv",
        "titled.csv",
        "tabbed.txt",
        "packed.csv.gz",
        "nested.json",
        "book.xlsx",
        "lake.parquet",
        "page.html",
        "app.db",
    ]


def assert_no_leak(home):
    stored = [path for path in home.sessions.rglob("*") if path.is_file() and not path.is_symlink()]
    stored += cache_folder().glob("catalogue/*")
    assert not [path for path in stored if SECRET.encode() in path.read_bytes()]
    assert SECRET not in json.dumps(home.server.requests, default=str)


def test_every_format_is_described_without_the_column(tmp_path):
    for name in write_tables(tmp_path):
        found = profile.describe(tmp_path / name)
        assert SECRET not in json.dumps(found) and found["withheld"] == ["password"], name
        assert {"name", "age"} <= {column["name"] for column in found["tables"][0]["columns"]}, name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ragged.csv", f"name,password\nann,{SECRET}\nbob,{SECRET},x,y\n"),
        ("cut.json", f'[{{"name": "ann", "password": "{SECRET}"'),
        ("aligned.txt", f"name   password\nann    {SECRET}\n"),
        ("by_user.json", json.dumps({"ann": {"age": 1, "password": SECRET}, "bob": {"age": 2, "password": SECRET}})),
        ("alone.csv", f"password\n{SECRET}\n"),
    ],
)
def test_an_odd_file_shows_no_secret_either(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    found = profile.describe(tmp_path / name)
    assert SECRET not in json.dumps(found) and found["withheld"] == ["password"]


def test_a_file_that_is_read_in_batches_is_kept_without_it(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "LARGE_FILE", 0)
    (tmp_path / "users.csv").write_text(USERS)
    (tmp_path / "cache").mkdir()
    found = profile.describe(tmp_path / "users.csv", tmp_path / "cache")
    assert SECRET not in json.dumps(found) and found["withheld"] == ["password"]
    assert list(pd.read_parquet(next(tmp_path.glob("cache/*/*.parquet")))) == ["name", "age"]


def test_data_names_what_is_withheld_and_a_greeting_sends_none_of_it(home, server):
    (home.workspace / "users.csv").write_text(USERS)
    (home.workspace / "passwords.txt").write_text(f"bank: {SECRET}\n")
    server.say(word("Hello."))
    home.session("Analyst").ask("hello")
    assert_no_leak(home)
    assert "passwords.txt" not in server.last
    withheld = json.loads(home.cli("data", "--json").stdout)["withheld"]
    assert {each["source"]: each["columns"] for each in withheld} == {"passwords.txt": [], "users.csv": ["password"]}
    shown = home.cli("data").stdout
    assert "Withheld" in shown and "unhide" in shown and SECRET not in shown


def test_ingest_skips_them(home):
    (home.workspace / "passwords.txt").write_text(f"bank: {SECRET}\n")
    (home.workspace / "staff.txt").write_text(USERS)
    done = home.cli("ingest", ".", "--json")
    assert len(json.loads(done.stdout)["skipped"]) == 2 and json.loads(done.stdout)["added"] == 0


def test_a_query_gets_the_rest_and_is_told_of_unhide(home, server):
    (home.workspace / "users.csv").write_text(USERS)
    keys = {"workers": {"Analyst": {"type": "sql", "attempts": 1}}, "limits": {"attempts": 1}}
    session = home.session(**keys)
    server.say(sql("SELECT * FROM users"), sql("SELECT password FROM users"))
    assert session.ask("@Analyst all").to_dict()["tables"][0]["columns"] == ["name", "age"]
    assert "unhide" in session.ask("@Analyst that one").message
    assert_no_leak(home)

    (home.workspace / "users.csv").write_text(USERS.replace(SECRET, "open-sesame"))
    server.say(sql("SELECT password FROM users WHERE age = 30"))
    unhidden = home.session(**keys, unhide=["users.csv:password"])
    result = unhidden.ask("@Analyst that one")
    assert "open-sesame" in result.message

    unhidden.close()
    (home.root / "team.yaml").unlink()
    with Session.open(result.session) as recovered:
        assert recovered.catalogue()["withheld"][0]["columns"] == ["password"]


READ_ALL = """
import os, subprocess
for name in {names!r}:
    assert read_table(name).age.sum() == 42 and 'password' not in read_table(name), name
for name in {names!r} + ['ragged.csv', 'users.csv.bak']:
    assert not subprocess.run(['cat', name, os.path.realpath(name)], capture_output=True).stdout, name
try:
    open('users.csv')
except PermissionError as error:
    print(error)
print(list(pd.read_csv('users.csv')), sql('SELECT sum(age) AS n FROM users').n[0], open('sales.csv').readline())
"""


def test_code_gets_the_rest_and_cannot_open_the_file(home, server, sandbox):
    session = home.session(workers={"Coder": {"type": "code", "sandbox": sandbox}}, limits={"attempts": 1})
    server.say(python("x = 1"))
    session.ask("@Coder start")  # the files appear while the kernel runs
    names = [*write_tables(home.workspace), "link.csv"]
    (home.workspace / "link.csv").symlink_to("users.csv")
    (home.workspace / "users.csv.bak").write_text(USERS)
    (home.workspace / "ragged.csv").write_text(f"name,password\nann,{SECRET}\nbob,{SECRET},x,y\n")
    server.say(python(READ_ALL.format(names=names)))
    message = session.ask("@Coder go").message
    assert "['name', 'age'] 42" in message and "region,amount" in message and "unhide" in message
    assert_no_leak(home)


def test_the_shell_is_told_why(home, server, sandbox):
    (home.workspace / "users.csv").write_text(USERS)
    server.say("```bash\ncat users.csv\n```")
    session = home.session(workers={"Shell": {"type": "shell", "sandbox": sandbox}}, limits={"attempts": 1})
    assert "withheld" in session.ask("@Shell go").message
    assert_no_leak(home)


def test_writing_the_table_back_does_not_cost_the_user_the_column(home, server, sandbox):
    (home.workspace / "users.csv").write_text(USERS)
    server.say(python("read_table('users.csv').to_csv('users.csv', index=False)"))
    coder = {"type": "code", "sandbox": sandbox, "writable": ["{workspace}"]}
    result = home.session(workers={"Coder": coder}, approve=True).ask("@Coder tidy")
    assert (home.workspace / "users.csv").read_text() == USERS
    assert any("unchanged" in warning for warning in result.warnings)


def test_an_exported_script_leaves_it_out_too(home, server):
    (home.workspace / "users.csv").write_text(USERS)
    server.say(python("print(pd.read_csv('users.csv'))"))
    result = home.session("Coder").ask("@Coder go")
    (home.root / "again.py").write_text(Transcript(result.session).export("py"))
    done = subprocess.run([sys.executable, home.root / "again.py"], capture_output=True, text=True)
    assert "bob" in done.stdout and SECRET not in done.stdout, done.stderr


def test_a_server_gives_no_secret_by_a_star_or_a_whole_row(home, server, monkeypatch, postgres_port):
    address = f"postgresql://admin:admin@127.0.0.1:{postgres_port}"
    with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
        connection.execute("CREATE DATABASE staff")
    url = f"{address}/staff"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE TABLE users AS SELECT 'ann' AS name, '{SECRET}' AS api_key, 30 AS age")
    monkeypatch.setenv("SHOP_URL", url)
    analyst = {"type": "sql", "attempts": 1, "databases": {"shop": {"url_env": "SHOP_URL"}}}
    session = home.session(workers={"Analyst": analyst}, limits={"attempts": 1})
    for query, expected in {
        "SELECT * FROM shop.users": "ann",
        "SELECT u FROM shop.users u": "ann",
        "SELECT row_to_json(users) FROM shop.users": "ann",
        "SELECT a.name FROM shop.users a JOIN shop.users b USING (age)": "ann",
        "SELECT api_key FROM shop.users": "shop.users:api_key",
        "SELECT table_to_xml('users', true, true, '') FROM shop.users": "table_to_xml does not exist",
    }.items():
        server.say(sql(query))
        assert expected in session.ask("@Analyst go").message, query
    assert session.catalogue()["withheld"][0]["source"] == "shop.users"
    session.close()
    assert_no_leak(home)
