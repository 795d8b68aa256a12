"""What ORCHESTRATOR.yaml says of tables holds for every worker, and for `data`."""

import json

import pytest

from orchestrator.errors import TeamError
from support.model_server import python, sql, word
from support.shop_folder import edit_folder_file, leaks_in, with_folder_file

ANALYST = {"Analyst": {"type": "sql", "attempts": 1}}
NET = "SELECT sum(net), round(sum(gross)), count(*), max(month(day)) FROM orders_2026_09"


@pytest.fixture
def shop(home):
    return with_folder_file(home)


def test_data_shows_the_tables_as_the_file_has_them(shop):
    found = json.loads(shop.cli("data", "--json").stdout)
    table = next(table for table in found["tables"] if table["name"] == "orders")
    columns = {column["name"]: column for column in table["columns"]}
    assert (table["rows"], table["where"]) == (4, "status <> 'test'")
    assert columns["amt"]["description"] == "In euros, before tax." and columns["net"]["range"] == [0, 20]
    assert columns["email"]["private"] and columns["domain"]["private"]
    assert ["refunds.ref", "orders.order_id"] in found["joins"]
    shown = shop.cli("data").stdout
    assert "One row for each line" in shown and "Revenue after returns" in " ".join(shown.split())
    assert not leaks_in(found) and "wages" not in f"{found}{shown}"


def test_a_query_follows_the_file_and_its_next_edit(shop, server):
    session = shop.session(workers=ANALYST)
    server.say(word("Hello."), sql(NET), sql(NET))
    session.ask("hello")
    assert "In euros, before tax" in server.last and "wages" not in server.last
    result = session.ask("@Analyst net")
    assert result.tables[0]["rows"] == [[35, 42, 3, 9]]
    assert "Revenue after returns" in server.last and "One row for each line" in server.last
    edit_folder_file(shop, "status <> 'test'", "net > 15")
    assert session.ask("@Analyst net again").tables[0]["rows"] == [[8120, 9744, 2, 9]]
    assert not leaks_in(server.requests)


READ = """
import subprocess
name = 'orders_2026-09.csv'
for frame in (read_table(name), pd.read_csv(name), pd.read_csv('link.csv'), sql('FROM orders_2026_09')):
    assert (len(frame), frame.net.sum()) == (3, 35) and not {'email', 'domain'} & set(frame)
whole = sql('FROM orders')
assert (len(whole), whole.net.sum(), whole.file.nunique()) == (4, 42, 2) and 'email' not in whole
for path in (name, 'link.csv', 'hr/wages.csv', 'pay.csv', 'ORCHESTRATOR.yaml'):
    print(subprocess.run(['cat', path, ROOT + '/' + path], capture_output=True).stdout)
for options in ({}, {'usecols': ['twice']}, {'dtype': {'region': str}}, {'sep': ',', 'chunksize': None}):
    assert list(pd.read_csv('sales.csv', **options).twice) == [64], options
try:
    open(name)
except PermissionError as error:
    print(error)
"""


def test_code_gets_the_same_tables_without_the_private_columns(shop, server, sandbox):
    (shop.workspace / "link.csv").symlink_to("orders_2026-09.csv")
    (shop.workspace / "pay.csv").symlink_to("hr/wages.csv")
    sales = "tables:\n  sales: {where: amount > 10, columns: {twice: {sql: amount * 2}}}\n"
    edit_folder_file(shop, "tables:\n", sales)
    session = shop.session(workers={"Coder": {"type": "code", "sandbox": sandbox}}, limits={"attempts": 1})
    server.say(python(f"ROOT = {str(shop.workspace)!r}{READ}"))
    result = session.ask("@Coder read orders_2026-09.csv")
    assert result.stop == "Completed" and "private" in result.message and "format" not in result.message
    assert "In euros" in server.last and not leaks_in((server.requests, result.message))


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("      amt:", "      amount:", 10, "no column 'amount'"),
        ("      email:", "      mail:", 11, "no such column"),
        ("status <> 'test'", "state <> 'test'", 8, "state"),
        ("status <> 'test'", "qty", 8, "not a condition"),
        ("net * 1.2", "email::INT", 12, "fails on a row"),
        ("      gross:", "      region:", 12, "has a column of this name"),
        ("orders_*.csv", "hr/*.csv", 5, "No visible file"),
        ("refunds.ref", "refunds.id", 15, "no column 'id'"),
        ("tables:\n", "tables:\n  refund: {description: Paid back.}\n", 4, "Did you mean 'refunds'"),
    ],
)
def test_what_does_not_fit_the_tables_is_an_error_with_its_line(shop, old, new, line, words):
    edit_folder_file(shop, old, new)
    with pytest.raises(TeamError, match=f"ORCHESTRATOR.yaml:{line}: .*{words}") as raised:
        shop.session("Echo").ask("@Echo hello")
    assert not leaks_in(raised.value)


def test_code_is_told_of_a_variable_from_before_an_edit(shop, server):
    session = shop.session("Coder", limits={"attempts": 1})
    read = "df = read_table('orders_2026-09.csv')\nprint(len(df))"
    server.say(python(read), python("print(len(df))"), python(read))
    assert session.ask("@Coder count").message.strip() == "3"
    edit_folder_file(shop, "status <> 'test'", "status = 'test'")
    assert session.ask("@Coder again").message.strip() == "1"


WRITES = {
    "direct": "open({root!r} + '/ORCHESTRATOR.yaml', 'w').write('hide: []')",
    "written back": "open('ORCHESTRATOR.yaml', 'w').write('hide: []')",
    "moved": "import os; os.rename('sales.csv', 'ORCHESTRATOR.yaml')",
}


@pytest.mark.parametrize(("kind", "before"), [("auto", None), ("none", "hide: [hr]\n")])
def test_code_cannot_write_or_make_the_file(home, server, kind, before):
    path = home.workspace / "ORCHESTRATOR.yaml"
    if before:
        path.write_text(before)
    coder = {"type": "code", "sandbox": kind, "writable": ["{workspace}"]}
    session = home.session(workers={"Coder": coder}, approve=True, limits={"attempts": 1})
    for way, code in WRITES.items():
        server.say(python(code.format(root=str(home.workspace))))
        session.ask(f"@Coder {way}")
        assert (path.read_text() if path.exists() else None) == before, way
    assert len(server.requests) == len(WRITES) and (home.workspace / "sales.csv").exists()


def test_a_hidden_document_is_not_ingested(home):
    (home.workspace / "ORCHESTRATOR.yaml").write_text("hide: [review.md]")
    (home.workspace / "review.md").write_text("Ann is to be promoted.")
    counts = json.loads(home.cli("ingest", ".", "--json").stdout)
    assert counts["added"] == 0 and "hides it" in str(counts["skipped"])


def test_a_document_that_is_hidden_after_it_was_ingested_reaches_no_model(home, server):
    (home.workspace / "wages.txt").write_text("The yearly wage of the gardener is zq7 pounds.")
    (home.workspace / "rota.txt").write_text("The yearly wage of the gardener is paid in May.")
    home.cli("ingest", "wages.txt", "rota.txt", "--index", "kb.sqlite")
    (home.workspace / "ORCHESTRATOR.yaml").write_text("hide: [wages.txt]")
    server.say("It is paid in May [1].")
    session = home.session(workers={"Library": {"type": "rag", "index": str(home.workspace / "kb.sqlite")}})
    session.ask("@Library What is the yearly wage of the gardener?")
    assert "in May" in server.last and "zq7" not in server.last
