"""What the checks object to, what they let be, and that no query which runs is rewritten."""

import pytest

from orchestrator.data.sql.repairs import repaired
from support.queries import Tables, shop

TABLES = shop()
JOINED = "FROM orders o JOIN lines l USING (order_id)"
PER_ORDER = "(SELECT order_id, sum(qty) AS n FROM lines GROUP BY 1)"


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT sum(total) {JOINED}",
        f"SELECT sum(CASE WHEN status = 'paid' THEN total END) {JOINED}",
        f"SELECT sum(CASE WHEN qty > 1 THEN total ELSE 0 END) {JOINED}",
        f"SELECT sum(if(qty > 1, total, 0)) {JOINED}",
        f"SELECT sum(total) FILTER (WHERE qty > 1) {JOINED}",
        f"SELECT status, avg(coalesce(total, 0) * 1.2) {JOINED} GROUP BY ALL",
        f"SELECT stddev(total) {JOINED}",
        f"SELECT sum(o.total + l.qty) {JOINED}",
        f"SELECT sum(round((qty * km - coalesce(total, 0)) / 2, 1)) {JOINED}",
        f"SELECT sum(CASE WHEN status = 'paid' THEN qty + total ELSE 0 END) {JOINED}",
        f"SELECT sum(CASE WHEN status = 'paid' THEN qty ELSE total END) {JOINED}",
        f"SELECT sum(t) FROM (SELECT total AS t, sku {JOINED})",
        f"WITH a AS (SELECT * {JOINED}), b AS (SELECT total * 2 AS t FROM a) SELECT sum(t) FROM b",
        "WITH paid AS (FROM orders WHERE status = 'paid') SELECT sum(total) FROM paid JOIN lines USING (order_id)",
        f"SELECT sum(n) FROM {PER_ORDER} p JOIN lines USING (order_id)",
        f"WITH s AS (SELECT status, sum(total) AS t {JOINED} GROUP BY 1) SELECT max(t) FROM s",
        f"SELECT (SELECT sum(total) {JOINED})",
    ],
)
def test_a_value_that_a_join_repeats_is_objected_to(query):
    assert "The join repeats rows" in TABLES.findings(query)


@pytest.mark.parametrize(
    ("query", "told"),
    [
        ("SELECT sum(2023) FROM crops", 'write "2023"'),
        ("SELECT crop, 2023 - 2022 AS rise FROM crops", 'write "2022"'),
        ('SELECT sum("2023" - 2022) FROM crops', 'write "2022"'),
        ("SELECT sum(CASE WHEN crop = 'rye' THEN 2023 ELSE 0 END) FROM crops", 'write "2023"'),
        ("SELECT crop FROM crops WHERE 2023 > 10", 'write "2023"'),
        ("SELECT 1, sum(total) FROM orders GROUP BY 1", "one group"),
        ("SELECT max('total') FROM orders", 'write "total"'),
        ("SELECT count(DISTINCT 'status') FROM orders", 'write "status"'),
        ("SELECT count(*) FROM orders GROUP BY 'status'", 'write "status"'),
        ("SELECT count(*) FROM orders WHERE customer_id IN (SELECT customer_id FROM lines)", "no column of lines"),
        ("SELECT name FROM customers WHERE name NOT IN (SELECT sku FROM lines)", "no value in common"),
        ("SELECT count(*) FROM orders WHERE status <> 'OPEN'", "nearest values: 'open'"),
        ("SELECT count(*) FROM orders WHERE NOT status <> 'void'", "never holds"),
    ],
)
def test_a_name_that_is_not_what_was_meant_is_objected_to(query, told):
    assert told in TABLES.findings(query)


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT sum(CASE WHEN status = 'paid' THEN qty END) {JOINED}",
        f"SELECT sum(CASE WHEN status = 'paid' THEN 1 ELSE 0 END) {JOINED}",
        f"SELECT count(*) FILTER (WHERE status = 'paid') {JOINED}",
        f"SELECT sum(CASE WHEN sku = 'A-1' THEN total ELSE 0 END) {JOINED}",
        f"SELECT sum(total) FILTER (WHERE sku = 'A-1') {JOINED}",
        f"SELECT sku, sum(total) {JOINED} GROUP BY ALL",
        f"SELECT sum(l.qty * o.total) {JOINED}",
        f"SELECT sum(qty * (total - km) + 1) {JOINED}",
        f"SELECT sum(qty * total - qty * km) {JOINED}",
        f"SELECT sum(qty + CASE WHEN sku = 'A-1' THEN total ELSE 0 END) {JOINED}",
        "SELECT count(*) FROM orders WHERE order_id > 1 AND total BETWEEN 0 AND 1000",
        f"SELECT sum(v) FROM (SELECT qty * total AS v {JOINED})",
        f"SELECT sum(total) FROM (SELECT DISTINCT order_id, total {JOINED})",
        f"WITH p AS {PER_ORDER} SELECT sum(total), sum(n) FROM orders JOIN p USING (order_id)",
        "WITH big AS (FROM customers WHERE name < 'C') SELECT sum(km) FROM orders JOIN big USING (customer_id)",
        "SELECT sum(total) FROM orders o SEMI JOIN lines l ON l.order_id = o.order_id",
        "SELECT order_id FROM orders o ANTI JOIN lines l ON l.order_id = o.order_id",
        "SELECT sum(total) FROM orders ANTI JOIN lines USING (order_id)",
        "SELECT count(*) FROM orders WHERE status <> 'void' AND status NOT IN ('lost') AND status NOT LIKE 'x%'",
        "SELECT count(*) FROM orders WHERE NOT (status = 'void' OR km = 99)",
        "SELECT sum(CASE WHEN boxes = 0 THEN NULL ELSE total / boxes END) FROM orders",
        "SELECT sum(CASE WHEN boxes <> 0 THEN total / boxes END) FROM orders",
        'SELECT 2023 AS year, sum("2023") FROM crops',
        "SELECT 'total' AS measure, sum(total) FROM orders GROUP BY 1",
        'SELECT count(*) FROM orders, crops WHERE year(day) = 2023 AND km < "2023"',
        "SELECT count(*) FROM orders o WHERE EXISTS (SELECT o.km FROM lines l WHERE l.order_id = o.order_id)",
    ],
)
def test_a_sound_query_runs_as_written_with_no_objection(query):
    assert TABLES.query(query).text == query and not repaired(TABLES.query(query))
    assert TABLES.findings(query) == ""


@pytest.mark.parametrize(
    ("condition", "is_objected_to"),
    [
        ("day < 20250301", True),
        ("2025 <= day", True),
        ("day BETWEEN 20250101 AND 20250301", True),
        ("day::TEXT >= '2025-03-01'", True),
        ("to_timestamp(day) < DATE '2025-03-01'", True),
        ("DATE '1899-12-30' + floor(day)::INT < DATE '2025-03-01'", False),
        ("day > 45700", False),
    ],
)
def test_a_date_serial_that_is_compared_with_a_date_is_objected_to(condition, is_objected_to):
    tables = Tables(visits="SELECT 45660 + i * 9 AS day FROM range(12) t(i)")
    assert ("1899-12-30" in tables.findings(f"SELECT count(*) FROM visits WHERE {condition}")) == is_objected_to


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sum(hours) FROM jobs WHERE task_code = 'Paint'",
        "SELECT sum(hours) FROM jobs JOIN tasks ON jobs.hours = tasks.grade",
        "SELECT code FROM jobs, (SELECT code FROM tasks)",
        "WITH jobs AS (FROM tasks) SELECT code FROM jobs",
        "SELECT max(rowid) FROM jobs",
        "SELECT taskcode FROM jobs, (VALUES (1)) t(taskcode)",
        "SELECT code, task, count(*) FROM tasks GROUP BY code, ROLLUP (task)",
    ],
)
def test_a_query_that_runs_is_never_rewritten(query):
    tables = Tables(
        tasks="FROM (VALUES ('T1', 'Paint', 2), ('T2', 'Sand', 9)) t(code, task, grade)",
        jobs="""FROM (VALUES ('T1', 2, 70), ('T1', 3, 80), ('T2', 4, 90)) t(task_code, hours, "row id")""",
    )
    assert tables.rows(query)
    assert tables.query(query).text == query and not repaired(tables.query(query))
