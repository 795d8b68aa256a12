"""A first `@Analyst` turn in a new process, with a scripted model, against importing the libraries that it rests on.

Each turn has a table that was never read before. To measure another install, run this with its Python.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

IMPORTS = "import openai, duckdb, pandas, sqlglot"
TURN = """
from orchestrator import ScriptedModel, Session

with Session(model=ScriptedModel(["```sql\\nSELECT sum(amount) FROM sales\\n```"] * 3)) as session:
    result = session.ask("@Analyst What is the total amount?")
    assert "42" in result.message, result.message
"""


def measure(program: str) -> tuple[float, float]:
    """Seconds by the clock, and of the processor. The latter leaves out the sandbox, which runs beside the host."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sales.csv").write_text(f"shop,amount\nnorth,10\nshop {uuid.uuid4().hex[:8]},32\n")
        used, started = processor_seconds(), time.perf_counter()
        subprocess.run([sys.executable, "-c", program], cwd=folder, check=True)
        return time.perf_counter() - started, processor_seconds() - used


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def median_of(label: str, runs: list[tuple[float, float]]) -> float:
    clock = statistics.median(run[0] for run in runs)
    processor = statistics.median(run[1] for run in runs)
    print(f"{label}: {clock:.2f} s, {processor:.2f} s of processor time outside the sandbox")
    return clock


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    runs = parser.parse_args().runs
    measure(TURN)  # so that the bytecode is written
    imports, turns = [], []
    for _ in range(runs):
        imports.append(measure(IMPORTS))
        turns.append(measure(TURN))
    ratio = median_of("first turn", turns) / median_of("imports", imports)
    print(f"ratio: {ratio:.2f}")


if __name__ == "__main__":
    main()
