"""`how` is true, or it is the SQL."""

import random
import re
from collections import defaultdict

import duckdb
import pytest

from support.queries import shop

TABLES = shop()
SQL = "Ran this query"
ON = "customers c ON o.customer_id = c.customer_id"
JOINS = [
    *[""] * 6,
    *(f"{kind} JOIN {ON}" for kind in ("", "", "LEFT", "LEFT", "RIGHT", "FULL", "ANTI", "SEMI")),
    f"JOIN {ON} AND region = 'North'",
    f"LEFT JOIN {ON} AND region = 'North'",
    "JOIN customers c ON o.customer_id < c.customer_id",
    "JOIN customers c USING (customer_id)",
    "JOIN lines l ON l.order_id = o.order_id",
    "JOIN lines l ON l.qty = o.boxes",
    "LEFT JOIN lines l ON l.order_id = o.order_id",
    f"JOIN lines l USING (order_id) JOIN {ON}",
    f"JOIN lines l USING (order_id) LEFT JOIN {ON}",
    "TABLESAMPLE 5 ROWS REPEATABLE (1)",
]
NUMBERS = [
    *("total", "total", "km", "boxes", "-km", "abs(km - 3)", "abs(km) - 3", "coalesce(km, 0)", "round(total)"),
    *("(km + boxes) * total", "km + boxes * total", "km - (boxes - 1)", "km - boxes - 1", "km / boxes", "km // boxes"),
    *("total::INT", "DISTINCT km", "CASE WHEN rush THEN km END", "CASE WHEN rush THEN km ELSE 0 END", "km + 1"),
]
MEASURES = [
    *("sum({})", "avg({})", "min({})", "max({})", "median({})", "count({})", "count(*)", "count(*)", "sum({}) + 1"),
    *("round(avg({}))", "round(avg({}), 1)", "round(avg({}), -1)", "sum({}) FILTER (WHERE rush)", "max({}, 2)"),
    *("count(*) FILTER (WHERE NOT rush)", "sum({}) / count(*)", "stddev({})", "count(*), sum({})"),
]
TESTS = [
    *("km > 2", "km >= 2", "km < 2", "km <= 2", "km = 2", "km <> 2", "NOT km > 2", "km IS NULL", "km IS NOT NULL"),
    *("km IS DISTINCT FROM 2", "km IN (2, 3)", "km NOT IN (2, 3)", "km NOT IN (2, NULL)", "km BETWEEN 1 AND 3"),
    *("km NOT BETWEEN 1 AND 3", "rush", "NOT rush", "rush IS NOT TRUE", "rush IS TRUE", "rush = false"),
    *("status = 'paid'", "status = 'paid '", "lower(status) = 'paid late'", "status = 'paid late'", "status = status"),
    *("status = 'status'", "status = 'empty'", "status IS NULL", "status LIKE 'paid%'", "status ILIKE 'paid%'"),
    *("status NOT LIKE 'paid%'", "NOT status NOT LIKE 'paid%'", "status LIKE '%e'", "status LIKE '%e%'"),
    *("status LIKE 'p_id'", "status = 'p_id'", "day >= DATE '2024-03-01'", "year(day) = 2024", "month(day) = 1"),
    *("km > (SELECT avg(km) FROM orders)", "region = 'North'", "region IS NULL", "total > 50"),
]
FILTERS = ["", "", "{0}", "{0}", "{0} AND {1}", "{0} OR {1}", "NOT ({0} AND {1})", "NOT ({0}) AND {1}"]
FILTERS += ["({0} OR {1}) AND boxes > 1", "{0} OR {1} AND boxes > 1"]
KEYS = [
    *("", "", "", "status", "boxes", "status, boxes", "lower(status)", "month(day)", "strftime(day, '%Y-%m')"),
    *("date_trunc('month', day)", "date_trunc('year', day)", "year(day)", "strftime(day, '%Y')", "dayofweek(day)"),
    "isodow(day)",
]
FORMS = [
    *["SELECT {key}, {measure} {rows} GROUP BY {key}"] * 5,
    "SELECT {key}, {measure} {rows} GROUP BY ALL",
    "SELECT {measure} {rows} GROUP BY {key}",
    "SELECT DISTINCT {measure} {rows} GROUP BY {key}",
    "SELECT {key}, {measure} {rows} GROUP BY ROLLUP ({key})",
    "SELECT {key}, {measure} {rows} GROUP BY {key} HAVING count(*) > 2",
    "SELECT {key}, {measure} {rows} GROUP BY {key} HAVING count(km) > 2",
    *("SELECT {key} {rows}", "SELECT DISTINCT {key} {rows}", "SELECT {key} {rows} GROUP BY {key}"),
]
ENDINGS = [
    *[""] * 6,
    *("ORDER BY 1", "ORDER BY 1 DESC", "ORDER BY 1 NULLS FIRST", "ORDER BY 1 LIMIT 2", "ORDER BY 1 DESC LIMIT 2"),
    *("ORDER BY 2 DESC, 1 LIMIT 2", "ORDER BY 2 DESC, 1 DESC LIMIT 2", "ORDER BY 1 LIMIT 2 OFFSET 1"),
    *("ORDER BY 1 LIMIT 2%", "ORDER BY 1 LIMIT 1", "LIMIT 0", "ORDER BY ALL DESC"),
]
PARTS = {"join": JOINS, "number": NUMBERS, "measure": MEASURES, "one": TESTS, "other": TESTS, "filter": FILTERS}
PARTS |= {"key": KEYS, "form": FORMS, "ending": ENDINGS}


def source_of(parts):
    where = parts["filter"].format(parts["one"], parts["other"])
    return f"FROM orders o {parts['join']} {'WHERE ' + where if where else ''}"


def text_of(parts):
    form = parts["form"] if parts["key"] else "SELECT {measure} {rows}"
    measure = parts["measure"].format(parts["number"])
    return f"{form.format(key=parts['key'], measure=measure, rows=source_of(parts))} {parts['ending']}"


def family(chance):
    """A query that is put into words, with every choice for one of its parts and a few for the others."""
    while True:
        base = {name: chance.choice(choices) for name, choices in PARTS.items()}
        if result_of(text_of(base)) and not TABLES.how(text_of(base)).startswith(SQL):
            break
    yield base
    varied = chance.choice(list(PARTS))
    for name, choices in PARTS.items():
        for choice in choices if name == varied else chance.sample(choices, 3):
            yield base | {name: choice}


def result_of(text):
    try:
        rows = [repr(row) for row in TABLES.rows(text)]
    except duckdb.Error:
        return None
    return tuple(sorted(rows))


@pytest.mark.parametrize("seed", range(12))
def test_queries_with_different_results_are_explained_differently_and_the_counts_are_true(seed):
    results = defaultdict(dict)
    for text, parts in {text_of(parts): parts for parts in family(random.Random(seed))}.items():
        result = result_of(text)
        if result is None:
            continue
        how = TABLES.how(text)
        # The words alone must tell them apart, without the help of the counts.
        words = re.sub(r"(all |the |\d+ of the )?\d+ (joined )?rows?", "rows", how.split(". ")[0])
        results[words][result] = text
        if not how.startswith(SQL):
            check_counts(how, parts)
    assert [list(texts.values()) for texts in results.values() if len(texts) > 1] == []


def check_counts(how, parts):
    source = source_of(parts)
    stated = re.search(r"(?:(\d+) of the )?(\d+) (joined )?rows? (?:of|from) (\w+)\.csv", how)
    some, whole, joined, table = stated.groups()
    assert TABLES.rows(f"SELECT count(*) {source}") == [(int(some or whole),)], how
    if not joined:
        assert TABLES.rows(f"SELECT count(DISTINCT {table[0]}.rowid) {source}") == [(int(some or whole),)], how
        assert TABLES.rows(f"SELECT count(*) FROM {table}") == [(int(whole),)], how
    unfiltered = f"FROM orders o {parts['join']}"
    where = parts["filter"].format(parts["one"], parts["other"]) or "true"
    for number, names in re.findall(r"(\d+) (?:joined )?rows? (?:with|has|have) no ([\w ,]+)\.", how):
        gap = " OR ".join(f"{name} IS NULL" for name in re.split(", | or ", names))
        if names == "match":
            true_counts = TABLES.rows(f"SELECT {whole} - count(DISTINCT {table[0]}.rowid) {unfiltered}")
        else:
            counts = f"count(*) FILTER (({where}) IS NULL), count(*) FILTER ({where})"
            true_counts = TABLES.rows(f"SELECT {counts} {unfiltered} WHERE {gap}")
        assert int(number) in true_counts[0], how


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("SELECT count(*) FROM orders WHERE status = 'paid'", "8 of the 20 rows of orders.csv, where status is paid"),
        ("SELECT sum((km + boxes) * 2) FROM orders", "((km plus boxes) times 2)"),
        ("SELECT round(avg(total), 2) AS total FROM orders ORDER BY total", "Left out 3 rows with no total"),
        ("SELECT count(*), avg(total) FROM orders", "3 rows have no total"),
        ("SELECT strftime(day, '%Y-%m') AS m, sum(km) FROM orders GROUP BY m ORDER BY m", "for each month of day"),
        ("SELECT date_trunc('month', day), count(*) FROM orders GROUP BY 1", "start of the month of day"),
        ("SELECT status, sum(km) AS km FROM orders GROUP BY 1 ORDER BY km DESC LIMIT 2", "2 with the highest total"),
        (f"SELECT count(DISTINCT name) FROM orders o JOIN {ON}", "18 of the 20 rows of orders.csv"),
        ("SELECT count(*) FROM customers JOIN orders USING (customer_id)", "Left out 2 rows with no match"),
        ("SELECT name FROM customers LEFT JOIN orders USING (customer_id) WHERE order_id IS NULL", "1 joined row"),
        (f"SELECT count(*) FROM orders o LEFT JOIN {ON} WHERE region = 'North'", "customer_id, where region is North"),
        ("SELECT * FROM crops", "every column"),
        ('SELECT sum("2023") FROM crops', 'the total of "2023"'),
    ],
)
def test_everyday_queries_are_put_into_words(query, said):
    assert said in TABLES.how(query)


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT count(*) FROM orders o ANTI JOIN {ON}",
        f"SELECT count(*) FROM orders o JOIN {ON} AND region = 'North'",
        f"SELECT count(*) FROM orders o LEFT JOIN {ON} WHERE region = 'North' OR km > 2",
        "SELECT count(*) FROM orders WHERE rush IS NOT TRUE AND status <> 'two  spaces'",
        "SELECT km FROM orders ORDER BY km LIMIT 2 OFFSET 1",
        "SELECT km FROM orders LIMIT 10%",
        "SELECT count(*) FROM orders USING SAMPLE 5",
        "SELECT avg(coalesce(km, 0)) FROM orders",
        "SELECT boxes, sum(km) AS boxes FROM orders GROUP BY 1 HAVING boxes > 2",
        "SELECT * EXCLUDE (km), sum(km) OVER () FROM orders",
        "WITH big AS (SELECT * FROM orders WHERE km > 2) SELECT sum(km), avg(total) FROM big",
        "SELECT km FROM orders UNION SELECT qty FROM lines",
        f"SELECT {', '.join(f'sum(km + {n})' for n in range(12))} FROM orders",
    ],
)
def test_any_other_query_is_shown_as_it_ran(query):
    how = TABLES.how(f"-- a remark\n{query.replace(' FROM', '   FROM')}")
    assert how.startswith(SQL) and how.endswith(f": {query}")
