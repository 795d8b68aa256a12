"""Usage: reading.py FOLDER. Times `read_table` and the catalogue beside their baselines, on files made in FOLDER."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 4_600_000  # about 300 MB
GERMAN = {"sep": ";", "decimal": ","}
OURS = "from orchestrator.data.readers.tables import read_table"
# The peak is read from /proc because getrusage would report the parent's.
MEASURED = """
import time, pandas as pd
{setup}
started = time.perf_counter()
{work}
print(time.perf_counter() - started, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def orders(rows: int, seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    days = pd.date_range("2020-01-01", periods=2000).strftime("%Y-%m-%d")
    return pd.DataFrame(
        {
            "id": np.arange(rows) + seed * rows,
            "day": random.choice(days, rows),
            "region": random.choice(["North", "South", "East", "West"], rows),
            "customer": random.choice([f"Customer {n}" for n in range(50_000)], rows),
            "units": random.integers(1, 100, rows),
            "price": random.uniform(1, 500, rows).round(2),
            "weight": random.uniform(0, 100, rows).round(6),
            "status": random.choice(["delivered", "returned", "pending"], rows),
        }
    )


def make(folder: Path) -> None:
    (folder / "many").mkdir(parents=True)
    table = orders(ROWS)
    table.to_csv(folder / "clean.csv", index=False)
    table.to_csv(folder / "german.csv", index=False, **GERMAN)
    table.head(ROWS // 10).to_csv(folder / "tenth.csv", index=False)
    table.head(100_000).to_excel(folder / "book.xlsx", index=False)
    text = orders(ROWS // 60).to_csv(index=False)
    for number in range(200):
        (folder / f"many/part{number}.csv").write_text(text)


def measure(work: str, setup: str = "") -> tuple[float, int]:
    """Seconds, and peak MB, in a process of its own."""
    seconds, peak = subprocess.check_output([sys.executable, "-c", MEASURED.format(setup=setup, work=work)]).split()
    return float(seconds), int(peak) // 1024


def main(folder: Path) -> None:
    if not folder.exists():
        make(folder)
    os.chdir(folder)
    baselines = {
        "clean.csv": "pd.read_csv('clean.csv')",
        "german.csv": f"pd.read_csv('german.csv', **{GERMAN})",
        "tenth.csv": "pd.read_csv('tenth.csv')",
        "book.xlsx": "pd.read_excel('book.xlsx', engine='openpyxl')",
    }
    for name, baseline in baselines.items():
        ours, theirs = measure(f"read_table({name!r})", OURS), measure(baseline)
        size = Path(name).stat().st_size // 10**6
        print(
            f"{name}, {size} MB: {ours[0]:.1f} s in {ours[1]} MB; pandas {theirs[0]:.1f} s in {theirs[1]} MB",
            flush=True,
        )

    for reader in ("pd.read_csv", "read_table"):
        seconds, _ = measure(f"for n in range(200): {reader}(f'many/part{{n}}.csv')", OURS)
        print(f"200 files, read once with {reader}: {seconds:.1f} s")
    with tempfile.TemporaryDirectory() as cache:
        for state in ("new", "unchanged"):
            started = time.perf_counter()
            command = [sys.executable, "-m", "orchestrator", "data", "--json", "--workspace", "many"]
            subprocess.run(command, env=os.environ | {"ORCHESTRATOR_CACHE": cache}, capture_output=True, check=True)
            print(f"Their catalogue, {state}, whole process: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
