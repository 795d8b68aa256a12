"""Whole-process times: `--help` and the chat's prompt beside `import openai`, and "count rows" with the real model."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pexpect

COMMAND = str(Path(sys.executable).with_name("orchestrator"))
RUNS = 7


def seconds_of(*command: str) -> float:
    started = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    return time.perf_counter() - started


def seconds_to_prompt() -> float:
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        chat = pexpect.spawn(COMMAND, cwd=scratch, timeout=60)
        chat.expect_exact(">")
        seconds = time.perf_counter() - started
        chat.sendeof()
        chat.expect(pexpect.EOF)
    return seconds


def median(measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(RUNS))


def count_rows(folder: Path) -> str:
    with tempfile.TemporaryDirectory() as sessions:
        whole = seconds_of(
            COMMAND, "run", "count rows for ./demo_data.csv", f"--workspace={folder}", f"--sessions={sessions}"
        )
        [transcript] = Path(sessions).glob("*/transcript.jsonl")
        events = [json.loads(line) for line in transcript.read_text().splitlines()]
    model = sum(event["seconds"] for event in events if "reply" in event)
    return f"{events[-1]['message'].strip()!r} in {whole:.1f} s, {1 - model / whole:.0%} of it outside model calls"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds demo_data.csv")
    folder = parser.parse_args().folder
    for run in range(1, 5):
        print(f"count rows, run {run}: {count_rows(folder)}", flush=True)
    baseline = median(lambda: seconds_of(sys.executable, "-c", "import openai"))
    print(f"import openai: {baseline:.2f} s")
    for name, measure in (("--help", lambda: seconds_of(COMMAND, "--help")), ("chat's prompt", seconds_to_prompt)):
        print(f"{name}: {(seconds := median(measure)):.2f} s, {seconds / baseline:.2f} of that")
