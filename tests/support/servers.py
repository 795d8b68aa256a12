"""A query that would run for hours, on the table `events` of the server that SHOP_URL names."""

import os
import signal
import subprocess
import sys

from support.home import until

ENDLESS = "SELECT count(*) FROM shop.events a, shop.events b, shop.events c WHERE a.n + b.n > c.n"
_PROGRAM = f"""
import asyncio

from orchestrator.data.catalogue import Catalogue
from orchestrator.data.engines import Statement
from orchestrator.data.engines.databases import Database
from orchestrator.data.sql.query import Query

database = Database("shop", "SHOP_URL")
query = Query({ENDLESS!r}, Catalogue(databases={{"shop": asyncio.run(database.profile())}}))
asyncio.run(database.run(Statement(query.text, query, 1, 600)))
"""


def query_until_killed(has_begun):
    """Its whole process group gets SIGKILL."""
    with subprocess.Popen([sys.executable, "-c", _PROGRAM], start_new_session=True) as process:
        try:
            until(has_begun)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
