"""The line on how one query differs from another is true, or there is none."""

import pytest

from orchestrator.data.sql.differences import difference
from support.queries import shop

TABLES = shop()
SUM = "SELECT sum(total) FROM orders"
JOINED = "FROM orders JOIN customers USING (customer_id)"
TOP = "SELECT status FROM orders GROUP BY 1 ORDER BY count(*)"


@pytest.mark.parametrize(
    ("rival", "chosen", "line"),
    [
        ("SELECT avg(total) AS x FROM orders o", SUM, "It gives avg(total), not sum(total)."),
        (f"{SUM} WHERE km > 1", SUM, "It requires km > 1."),
        (f"{SUM} WHERE km > 1 AND rush", f"{SUM} WHERE km > 1", "It also requires rush."),
        (SUM, f"{SUM} WHERE km > 1", "It does not require km > 1."),
        (f"{SUM} WHERE km > 1 OR rush", f"{SUM} WHERE km > 1", "It requires km > 1 OR rush, not km > 1."),
        (f"SELECT sum(total) {JOINED}", SUM, "It also reads customers.csv."),
        (f"SELECT 1 {JOINED.replace('JOIN', 'LEFT JOIN')}", f"SELECT 1 {JOINED}", "It joins the tables differently."),
        (f"{TOP} DESC LIMIT 1", f"{TOP} LIMIT 1", "It sorts by count(*) descending, not count(*) ascending."),
        (TOP, f"{TOP} LIMIT 1", "It keeps every row."),
        ("SELECT DISTINCT status FROM orders", "SELECT status FROM orders", "It drops repeated rows."),
        (
            f"SELECT count(orders.customer_id) {JOINED}",
            f"SELECT count(customers.customer_id) {JOINED}",
            "It gives count(orders.customer_id), not count(customers.customer_id).",
        ),
        (f"{SUM} WHERE km > (SELECT avg(km) FROM orders)", SUM, ""),
        (f"{TOP} LIMIT 1 OFFSET 1", f"{TOP} DESC LIMIT 1", ""),
        ("SELECT sum(a.total) FROM orders a JOIN orders b USING (km)", SUM, ""),
        (f"{SUM} WHERE km IN ({', '.join(map(str, range(100)))})", SUM, ""),
        (SUM, SUM, ""),
    ],
)
def test_the_difference(rival, chosen, line):
    assert difference(TABLES.query(rival), TABLES.query(chosen)) == line
