"""The memory and processes that open conversations hold once each has asked the Analyst a question.

The team is the default one, and the model is scripted. To measure another install, run this with its Python.
"""

import argparse
import contextlib
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from orchestrator import ScriptedModel, Session

SALES = Path(__file__).parents[1] / "examples" / "sales.csv"
QUERY = "```sql\nSELECT count(*) FROM sales\n```"


def ask(session: Session) -> None:
    result = session.ask("@Analyst How many sales are there?")
    assert result.stop == "Completed", result.message


def report(label: str, processes: list[psutil.Process]) -> None:
    """PSS counts a page that several processes share once, and RSS once for each."""
    memory = [process.memory_full_info() for process in processes]
    pss = sum(each.pss for each in memory) / 1e6
    rss = sum(each.rss for each in memory) / 1e6
    print(f"{label}: {len(processes)} processes, {pss:,.0f} MB PSS, {rss:,.0f} MB RSS")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=10)
    parser.add_argument("--at-once", type=int, default=1, help="how many ask at the same time")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        shutil.copy(SALES, folder)
        sessions = []
        for _ in range(arguments.conversations):
            session = Session(model=ScriptedModel([QUERY] * 3), workspace=folder, sessions=Path(folder, "sessions"))
            sessions.append(stack.enter_context(session))
        with ThreadPoolExecutor(arguments.at_once) as threads:
            list(threads.map(ask, sessions))
        host = psutil.Process()
        children = host.children(recursive=True)
        report("children", children)
        report("with the host", [host, *children])


if __name__ == "__main__":
    main()
