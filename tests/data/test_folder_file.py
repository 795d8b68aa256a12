"""ORCHESTRATOR.yaml as a file: what is read from it, its mistakes, and how it is written."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from orchestrator.data import folder_file
from orchestrator.data.folder_file import NAME, JoinEntry
from orchestrator.data.folder_file.expressions import rule_of
from orchestrator.errors import TeamError
from orchestrator.sandbox.listing import is_hidden_by

FORMAT_1 = (Path(__file__).parent / "fixtures" / "folder-file-1.yaml").read_text()


def loaded(folder, text):
    (folder / NAME).write_text(text)
    return folder_file.load(folder)


def test_format_1_opens_whole(tmp_path):
    file = loaded(tmp_path, FORMAT_1)
    orders = file.table("Orders")
    assert (orders.files, orders.read) == (("orders_*.csv",), {"header_line": 3, "dayfirst": True})
    assert orders.columns[0].description == "In euros, before tax."
    assert file.joins == (JoinEntry("refunds", "ref", "orders", "order_id"),)
    assert file.hide == ("hr/*",)
    assert file.question("which  region sold THE most?").sql.startswith("SELECT region")
    rule = rule_of(file, orders)
    assert [name for name, _ in rule.computed] == ["net", "gross", "domain"]
    assert rule.private == ("email", "domain")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("format: 2\nviews: {}", 1, "Upgrade"),
        ("tables:\n  t:\n    wher: x", 3, "'where'"),
        ("tables:\n  t:\n    read: {header_line: six}", 3, "whole number"),
        ("tables:\n  t:\n    read: {encoding: rot13}", 3, "not an encoding"),
        ("tables:\n  t:\n    columns:\n      a: {description: Hi, private}", 4, "true or false"),
        ("tables:\n  t:\n    files: ../t.csv", 3, "inside the workspace"),
        ("hide:\n  - a\n  - /etc/*", 3, "inside the workspace"),
        ("tables:\n  t: {}\n  T: {}", 3, "again"),
        ("joins:\n  - a = b", 2, "refunds.order_id"),
        ("questions:\n  - {ask: a, sql: x}\n  - {ask: A, sql: y}", 3, "line 2"),
        ("tables:\n\tt: {}", 2, "Not valid YAML"),
    ],
)
def test_a_mistake_names_its_line_and_the_file_is_not_rewritten(tmp_path, text, line, words):
    with pytest.raises(TeamError, match=f"{NAME}:{line}: .*{words}"):
        loaded(tmp_path, text)
    with pytest.raises(TeamError, match=f"{NAME}:{line}: "):
        folder_file.keep_question(tmp_path, "How many?", "SELECT 1")
    assert (tmp_path / NAME).read_text() == text


@pytest.mark.parametrize(
    "expression",
    [
        "1; DROP TABLE t",
        "1) FROM read_csv('/x') WHERE (1",
        "(SELECT max(a) FROM read_csv('x.csv'))",
        "a IN (FROM other)",
        "sum(a)",
        "lag(a) OVER ()",
        "unnest([1, 2])",
        "COLUMNS('e.*')",
        "#2",
        "a AS b",
        "a, b",
        "x + 1",
        "'open",
    ],
)
def test_its_sql_is_one_expression_about_one_row(tmp_path, expression):
    folder_file.set_column(tmp_path, "t", "x", sql=expression)
    file = folder_file.load(tmp_path)
    with pytest.raises(TeamError, match=f"{NAME}:6: tables.t.columns.x.sql"):
        rule_of(file, file.tables[0])


@pytest.mark.parametrize(
    "expression",
    ["a", "-a", "(a)", "NOT a", "a::INT", "a.upper()", "a[1:2]", "'x'", "NULL", "a BETWEEN 1 AND 2", "a IN (1) -- why"],
)
def test_ordinary_expressions_pass(tmp_path, expression):
    folder_file.set_column(tmp_path, "t", "x", sql=expression)
    file = folder_file.load(tmp_path)
    assert rule_of(file, file.tables[0]).computed == (("x", expression),)


def test_a_circle_is_spelled_out(tmp_path):
    file = loaded(tmp_path, "tables:\n  t:\n    columns:\n      a: {sql: b + 1}\n      b: {sql: A * 2}")
    with pytest.raises(TeamError, match="a uses b uses a"):
        rule_of(file, file.tables[0])


def test_an_edit_keeps_comments_and_the_rest(tmp_path):
    before = loaded(tmp_path, FORMAT_1)
    folder_file.keep_question(tmp_path, "WHICH region sold the most?", "SELECT 'a: b',\n  2")
    folder_file.set_read(tmp_path, "orders", {"decimal": ","})
    folder_file.set_column(tmp_path, "refunds", "one", sql="1", description="no")
    after, text = folder_file.load(tmp_path), (tmp_path / NAME).read_text()
    assert "# What we know about the shop." in text and "# one file a month" in text
    assert [kept.sql for kept in after.questions] == ["SELECT 'a: b',\n  2"]
    assert after.tables[0].read == {**before.tables[0].read, "decimal": ","}
    assert (after.tables[0].columns, after.joins) == (before.tables[0].columns, before.joins)
    assert after.table("refunds").columns[0].description == "no"
    assert [path.name for path in tmp_path.iterdir()] == [NAME]


def test_an_edit_does_not_spread_through_an_alias(tmp_path):
    text = "tables:\n  a: &same {where: x > 1}\n  b: *same\n"
    loaded(tmp_path, text)
    with pytest.raises(TeamError, match="by hand"):
        folder_file.set_filter(tmp_path, "a", "x > 2")
    assert (tmp_path / NAME).read_text() == text


def test_writers_at_once_lose_nothing(tmp_path):
    loaded(tmp_path, "# Only a comment.\n")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: folder_file.keep_question(tmp_path, f"Q{number}", "SELECT 1"), range(8)))
    assert len(folder_file.load(tmp_path).questions) == 8
    assert (tmp_path / NAME).read_text().startswith("# Only a comment.")


def test_a_link_is_neither_read_nor_written(tmp_path):
    (tmp_path / "workspace").mkdir()
    (tmp_path / "workspace" / NAME).symlink_to(tmp_path / "elsewhere.yaml")
    with pytest.raises(TeamError, match="link"):
        folder_file.set_filter(tmp_path / "workspace", "a", "x > 2")
    assert not (tmp_path / "elsewhere.yaml").exists()


@pytest.mark.parametrize(
    ("pattern", "hidden", "shown"),
    [
        ("hr/*", ["hr/", "hr/pay.csv", "HR/2026/pay.csv"], ["hr.csv", "old/hr.csv"]),
        ("hr", ["hr/", "hr/pay.csv", "old/hr/pay.csv"], ["hr.csv"]),
        ("*.pdf", ["a.PDF", "deep/b.pdf"], ["a.csv", "deep/"]),
        ("**/pay [old].csv", ["pay [old].csv"], ["pay.csv"]),
        ("hr/*.csv", ["hr/pay.csv"], ["hr/", "hr/rules.md"]),
    ],
)
def test_what_a_pattern_hides(pattern, hidden, shown):
    assert [name for name in (*hidden, *shown) if is_hidden_by([pattern], name)] == hidden
