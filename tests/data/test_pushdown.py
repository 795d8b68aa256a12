"""A query gives the same result over what is fetched for it as over the whole table."""

import random
from collections import Counter

import duckdb
import pytest
import sqlglot

from orchestrator.data.sql.pushdown import needs_of
from orchestrator.data.sql.query import as_written
from orchestrator.data.tables import Column, Table

COLUMNS = [Column(name, "int", 0, 0) for name in ("k", "a", "b")]
TABLES = {
    "s": Table("shop", "s", 0, COLUMNS, "", (), name="s"),
    "f": Table("f.csv", "", 0, COLUMNS, "", (), name="f", path="f.csv"),
}


@pytest.fixture(scope="module")
def database():
    chance = random.Random(1)
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute("CREATE SCHEMA whole; CREATE SCHEMA part")
        for name, keys in (("whole.s", [None, *range(6)]), ("f", [None, *range(3, 9)])):
            rows = [(chance.choice(keys), *chance.choices([None, 1, 2, 3], k=2)) for _ in range(14)]
            database.execute(f"CREATE TABLE {name} (k int, a int, b int)")
            database.executemany(f"INSERT INTO {name} VALUES (?, ?, ?)", rows)
        yield database


def need_of(query, is_exact=lambda table, condition: True):
    (need,) = needs_of(sqlglot.parse_one(query, "duckdb"), TABLES, is_exact)
    return need


def assert_same(database, query):
    need = need_of(query)
    database.execute("SET search_path = 'whole,main'")
    expected = database.execute(query).fetchall()
    database.execute(f"CREATE OR REPLACE TABLE part.s AS {need.select().sql('duckdb')}; SET search_path = 'part,main'")
    found = database.execute(query).fetchall()
    assert Counter(map(repr, found)) == Counter(map(repr, expected)), query
    return need


@pytest.mark.parametrize(
    ("query", "pushed"),
    [
        ("SELECT f.a FROM s JOIN f USING (k) WHERE s.a = 1 AND f.b = 2", "a = 1"),
        ("SELECT f.a FROM f LEFT JOIN s ON s.k = f.k AND s.a = 1", "a = 1"),
        ("SELECT f.a FROM s LEFT JOIN f ON s.k = f.k AND s.a = 1", ""),
        ("SELECT f.a FROM f LEFT JOIN s USING (k) WHERE s.a > 1", "a > 1"),
        ("SELECT f.a FROM f LEFT JOIN s USING (k) WHERE s.a IS NULL", ""),
        ("SELECT f.a FROM f LEFT JOIN s USING (k) WHERE coalesce(s.a, 1) = 1", ""),
        ("SELECT f.a FROM f FULL JOIN s USING (k) WHERE k = 4", ""),
        ("SELECT f.a FROM s, f WHERE s.a = 1 OR f.a = 1", ""),
        ("SELECT f.a FROM s, f WHERE s.a = 1 AND f.b = 1 OR s.a = 2 AND f.b = 2", "a = 1 OR a = 2"),
        ("SELECT x.k FROM s x JOIN s y USING (k) WHERE x.a = 1 AND y.b = 2", "a = 1 OR b = 2"),
        ("SELECT k FROM s WHERE a = 1 AND b > (SELECT avg(b) FROM s)", ""),
        ("SELECT k FROM f WHERE k NOT IN (SELECT k FROM s WHERE a = 1)", "a = 1"),
        ("SELECT k FROM s WHERE NOT EXISTS (SELECT * FROM f WHERE f.k = s.k AND s.a = 1)", ""),
        ("SELECT k FROM s WHERE EXISTS (SELECT 1 FROM f s WHERE s.a = 1)", ""),
        ("WITH c AS (SELECT * FROM s WHERE b = 1) SELECT f.a FROM c JOIN f USING (k) WHERE c.a = 2", "b = 1; a = 2"),
        ("WITH c AS (SELECT b AS a FROM s) SELECT a FROM c WHERE a = 2", "b = 2"),
        ("WITH c(b, a, k) AS (SELECT * FROM s) SELECT a FROM c WHERE k = 2", "b = 2"),
        ("WITH c AS (SELECT * FROM s) SELECT a, (SELECT count(*) FROM c) FROM c WHERE a = 2", ""),
        ("SELECT n FROM (SELECT a, count(*) OVER () AS n FROM s) WHERE a = 2", ""),
        ("SELECT a FROM (SELECT a FROM s ORDER BY b, a LIMIT 5) WHERE a = 2", ""),
        ("SELECT a FROM s WHERE a = 1 UNION ALL SELECT b FROM s WHERE a = 2", "a = 1 OR a = 2"),
        ("SELECT f.k, s.k FROM f ASOF JOIN s ON f.k >= s.k WHERE s.k < 4", ""),
        ("SELECT f.k FROM f ANTI JOIN s ON f.k = s.k AND s.a = 1", "a = 1"),
        ("SELECT s.k FROM s ANTI JOIN f ON f.k = s.k AND s.a = 1", ""),
        ("SELECT f.k FROM f LEFT JOIN (s JOIN f g ON s.k = g.k) ON f.a = g.a WHERE s.b IS NULL", ""),
        ("SELECT a FROM s AS x(a, k, b) WHERE a = 1", ""),
        ("SELECT a FROM s WHERE a < 5 + random()", ""),
        ("SELECT count(*) FROM (SELECT DISTINCT * FROM s)", ""),
        ("SELECT count(*) FROM s NATURAL JOIN f", ""),
        ("SELECT s FROM s", ""),
        ("SELECT max(COLUMNS('a|b')) FROM s", ""),
        ("WITH c AS (FROM s) SELECT c.* FROM c", ""),
        ("SELECT count(*) FROM (SELECT * FROM s UNION SELECT * FROM s)", ""),
    ],
)
def test_only_a_filter_that_cannot_change_the_result_is_pushed_down(database, query, pushed):
    assert "; ".join(map(as_written, assert_same(database, query).conditions)) == pushed


@pytest.mark.parametrize(
    ("query", "columns"),
    [
        ("SELECT count(*) FROM s", ("k",)),
        ("SELECT f.* FROM s JOIN f USING (k)", ("k",)),
        ("WITH c AS (SELECT * FROM s) SELECT b FROM c", ("b",)),
        ("SELECT s.* FROM s JOIN f USING (k)", ("k", "a", "b")),
    ],
)
def test_only_the_columns_in_use_are_fetched(database, query, columns):
    assert assert_same(database, query).columns == columns


def test_what_the_server_cannot_test_exactly_stays_here():
    need = need_of("SELECT k FROM s WHERE a = 1 AND (b = 2 OR k = 3)", lambda _, condition: "3" not in condition.sql())
    assert list(map(as_written, need.conditions)) == ["a = 1"]


def some_condition(chance, aliases, depth=2):
    if depth and chance.random() < 0.6:
        left, right = (some_condition(chance, aliases, depth - 1) for _ in range(2))
        return chance.choice([f"({left} AND {right})"] * 3 + [f"({left} OR {right})", f"NOT ({left} AND {right})"])
    tests = ["{} = 1", "{} > 1", "{} IS NULL", "{} IS NOT NULL", "{} NOT IN (2)", "coalesce({}, 2) = 2"]
    tests += ["{} IS DISTINCT FROM 1", "({} = 1) IS NOT TRUE"]
    return chance.choice(tests).format(f"{chance.choice(aliases)}.{chance.choice('ab')}")


def some_query(chance):
    sources = ["s", "s", "c", "(SELECT k, b AS a, a AS b FROM s)", "(SELECT k, coalesce(a, 1) AS a, b FROM c)"]
    chosen = [chance.choice(sources), "f", chance.choice(["f", "f", *sources])]
    chance.shuffle(chosen)
    text = f"SELECT x.a, y.b, z.k FROM {chosen[0]} x"
    for source, seen in zip(chosen[1:], ("xy", "xyz"), strict=True):
        text += f" {chance.choice(['', 'LEFT', 'RIGHT', 'FULL'])} JOIN {source} {seen[-1]}"
        text += f" ON {seen[-1]}.k = {chance.choice(seen[:-1])}.k AND {some_condition(chance, seen, 0)}"
    text += f" WHERE {some_condition(chance, 'xyz')}"
    return f"WITH c AS (SELECT * FROM s) {text}" if any(" c" in f" {each}" for each in chosen) else text


def test_random_joins_and_filters_keep_their_results(database):
    chance = random.Random(2)
    needs = [assert_same(database, some_query(chance)) for _ in range(220)]
    assert sum(bool(need.conditions) for need in needs) > 40
