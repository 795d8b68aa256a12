"""Queries over tables in a real DuckDB, without the sandbox, for tests that need hundreds of them."""

import asyncio

import duckdb

from orchestrator.data.catalogue import Catalogue
from orchestrator.data.readers.profile import describe_table
from orchestrator.data.sql.checks import findings
from orchestrator.data.sql.how import how
from orchestrator.data.sql.query import Query
from orchestrator.data.sql.runner import Runner


class Tables:
    """Each keyword names a table, and gives a query for its rows."""

    def __init__(self, **definitions):
        self.database = duckdb.connect(config={"threads": 1})
        profiles = {}
        for name, definition in definitions.items():
            self.database.execute(f"CREATE TABLE {name} AS {definition}")
            described = describe_table(self.database.table(name).df())
            profiles[f"{name}.csv"] = {"tables": [described], "text": "", "unread": []}
        self.catalogue = Catalogue(profiles)

    def rows(self, text):
        return self.database.execute(text).fetchall()

    def query(self, text):
        return Query(text, self.catalogue)

    def how(self, text):
        return " ".join(asyncio.run(how(Runner(self.query(text), self._execute))))

    def findings(self, text):
        query = self.query(text)
        return " ".join(asyncio.run(findings(Runner(query, self._execute), self.rows(query.text))))

    async def _execute(self, statement, rows, target=None, options=None):
        try:
            return {"rows": [list(row) for row in self.rows(statement)[:rows]]}
        except duckdb.Error as error:
            return {"error": str(error)}


def shop():
    """Orders with gaps and an unknown customer, three lines for most orders, and a customer with no order."""
    return Tables(
        customers="""FROM (VALUES (5001, 'Ada', 'North'), (5002, 'Bo', 'South'), (5003, 'Cy', 'North'),
            (5004, 'Di', NULL), (5005, 'Ed', 'East')) t(customer_id, name, region)""",
        orders="""SELECT 7000 + i AS order_id,
            CASE WHEN i = 3 THEN NULL WHEN i = 8 THEN 5009 ELSE 5001 + i % 4 END AS customer_id,
            ['paid', 'open', 'Paid late', NULL, 'paid'][1 + i % 5] AS status,
            CASE WHEN i % 7 <> 2 THEN 10.25::DOUBLE + i * i END AS total,
            CASE WHEN i % 6 <> 1 THEN i * 5 % 7 END AS km, 1 + i % 3 AS boxes,
            CASE WHEN i % 4 <> 0 THEN i % 3 = 0 END AS rush,
            DATE '2023-11-20' + (i * 23)::INT AS day FROM range(20) t(i)""",
        lines="""SELECT 7000 + i // 3 AS order_id, ['A-1', 'B-2', 'C-3'][1 + i % 3] AS sku, 1 + i % 4 AS qty
            FROM range(51) t(i)""",
        crops="""FROM (VALUES ('oats', 11, 14), ('rye', 5, 8)) t(crop, "2022", "2023")""",
    )
