"""A grouped sum over a large CSV with no model, beside DuckDB alone on that file: the first time, and again."""

import argparse
import contextlib
import os
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import psutil

from orchestrator import ScriptedModel, Session

QUERY = "SELECT region, sum(amount) AS total FROM {} GROUP BY region"
ROWS = """
SELECT i AS id, DATE '2020-01-01' + (i % 1500)::int AS day, 'region ' || i % 12 AS region, 'item ' || i % 5000 AS item,
       i % 20 AS units, round(i * 7919 % 100000 / 100, 2) AS amount FROM range({}) AS t(i)
"""
BYTES_A_ROW = 48


def measured(work: Callable[[], object]) -> str:
    """Its time, and the most memory that our child processes held together."""
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.1):
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(child.memory_info().rss for child in psutil.Process().children(recursive=True)))

    threading.Thread(target=watch).start()
    started = time.perf_counter()
    try:
        work()
    finally:
        done.set()
    return f"{time.perf_counter() - started:.1f} s" + (f", {peak / 2**20:,.0f} MB" if peak else "")


def ask(folder: Path) -> None:
    model = ScriptedModel([f"```sql\n{QUERY.format('sales')}\n```"] * 2)
    with Session(model=model, workspace=folder / "work", sessions=folder / "sessions") as session:
        result = session.ask("@Analyst total amount by region in sales.csv")
    assert result.tables and result.tables[0]["total_rows"] == 12, result.message


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    rows = parser.parse_args().megabytes * 10**6 // BYTES_A_ROW
    with tempfile.TemporaryDirectory() as name:
        os.environ["ORCHESTRATOR_CACHE"] = f"{name}/cache"
        (file := Path(name, "work/sales.csv")).parent.mkdir()
        duckdb.sql(ROWS.format(rows)).write_csv(str(file))
        print(f"{file.stat().st_size / 10**6:,.0f} MB, {rows:,} rows")
        print("DuckDB alone:", measured(duckdb.sql(QUERY.format(f"'{file}'")).fetchall))
        for label in ("the first time", "in a later session"):
            print(f"Orchestrator, {label}:", measured(lambda: ask(Path(name))), flush=True)
