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
        ("SELECT avg(total) AS x FROM orders o", SUM, "It gives the average of total, not the total of total."),
        (f"{SUM} WHERE km > 1", SUM, "It requires that km is above 1."),
        (f"{SUM} WHERE km > 1 AND rush", f"{SUM} WHERE km > 1", "It also requires that rush is true."),
        (SUM, f"{SUM} WHERE km > 1", "It does not require that km is above 1."),
        (
            f"{SUM} WHERE km > 1 OR rush",
            f"{SUM} WHERE km > 1",
            "It requires that (km is above 1 or rush is true), not that km is above 1.",
        ),
        (f"SELECT sum(total) {JOINED}", SUM, "It also reads customers.csv."),
        (f"SELECT 1 {JOINED.replace('JOIN', 'LEFT JOIN')}", f"SELECT 1 {JOINED}", "It joins the tables differently."),
        (
            f"{TOP} DESC LIMIT 1",
            f"{TOP} LIMIT 1",
            "It sorts by the number of rows descending, not the number of rows ascending.",
        ),
        (TOP, f"{TOP} LIMIT 1", "It keeps every row."),
        ("SELECT DISTINCT status FROM orders", "SELECT status FROM orders", "It drops repeated rows."),
        (
            f"SELECT count(orders.customer_id) {JOINED}",
            f"SELECT count(customers.customer_id) {JOINED}",
            "It gives the number of values of orders.customer_id, not the number of values of customers.customer_id.",
        ),
        (f"{SUM} WHERE km > (SELECT avg(km) FROM orders)", SUM, ""),
        (f"{TOP} LIMIT 1 OFFSET 1", f"{TOP} DESC LIMIT 1", ""),
        ("SELECT sum(a.total) FROM orders a JOIN orders b USING (km)", SUM, ""),
        (f"{SUM} WHERE km IN ({', '.join(map(str, range(100)))})", SUM, ""),
        ("SELECT max(km) FROM orders", "SELECT stddev(km) FROM orders", "It gives the highest km, not stddev(km)."),
        (SUM, SUM, ""),
    ],
)
def test_the_difference(rival, chosen, line):
    assert difference(TABLES.query(rival), TABLES.query(chosen)) == line
