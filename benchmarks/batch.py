"""Throughput and memory of `batch --jobs 32`, for an `llm` worker and a loopback model."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.model_server import Server, Stream

JOBS = 32


def measure(count: int, latency: float) -> float:
    server = Server()
    server.default = Stream(["An ", "answer."], delay=latency)
    with tempfile.TemporaryDirectory() as scratch:
        model = f"{{base_url: '{server.url}', model: test}}"
        Path(scratch, "team.yaml").write_text(
            f"models: {{default: {model}}}\ndefault_agent: W\nworkers: {{W: {{type: llm}}}}"
        )
        Path(scratch, "in.jsonl").write_text(
            "".join(json.dumps({"id": n, "request": f"Say {n}"}) + "\n" for n in range(count))
        )
        command = f"-m orchestrator batch in.jsonl -o out.jsonl --team team.yaml --jobs {JOBS}".split()
        started, peak = time.monotonic(), 0
        process = psutil.Popen([sys.executable, *command], cwd=scratch, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.1)
        seconds = time.monotonic() - started
    server.close()
    share = f", {count * latency / JOBS / seconds:.0%} of the ideal throughput" if latency else ""
    print(f"{count:,} requests at {latency:g} s: {seconds:.1f} s{share}, peak {peak / 2**20:.0f} MB")
    return peak


if __name__ == "__main__":
    small, large = measure(1000, 1), measure(10_000, 0)
    print(f"memory ratio {large / small:.2f}")
