"""How long a person waits, with the real model: in an open chat, for a whole `run`, and for `--help`.

With --baseline, another install's `orchestrator` is measured in the same way.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OWN = Path(sys.executable).with_name("orchestrator")
EXAMPLES = Path(__file__).parents[1] / "examples"
QUESTIONS = (
    "How many rows does sales.csv have?",
    "What is the total revenue?",
    "How many units did the West sell?",
    "Which product brought in the most revenue?",
    "What is the average number of units in a sale?",
    "How many sales were there in March?",
)


def seconds_of(*command: str | Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, capture_output=True)
    return time.perf_counter() - started


def calls_by_turn(sessions: str) -> list[list[dict]]:
    turns: list[list[dict]] = []
    for line in max(Path(sessions).glob("*/transcript.jsonl")).read_text().splitlines():
        event = json.loads(line)
        if event["type"] == "TurnStarted":
            turns.append([])
        elif event["type"] == "ModelCalled":
            turns[-1].append(event)
    return turns


def chat(command: Path) -> str:
    """The first question loads the model, and is left out."""
    waits = []
    with tempfile.TemporaryDirectory() as sessions:
        arguments = [command, "--json", "--workspace", EXAMPLES, "--sessions", sessions]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(arguments, text=True, **pipes) as process:
            for question in QUESTIONS:
                started = time.perf_counter()
                print(question, file=process.stdin, flush=True)
                process.stdout.readline()
                waits.append(time.perf_counter() - started)
        turns = calls_by_turn(sessions)
    outside = 1 - sum(call["seconds"] for turn in turns[1:] for call in turn) / sum(waits[1:])
    cached = {}
    for call in turns[1]:
        cached.setdefault(call["role"], f"{call['usage']['cached_tokens'] / call['usage']['prompt_tokens']:.0%}")
    return f"median {statistics.median(waits[1:]):.1f} s, {outside:.0%} outside the model; cached in turn 2: {cached}"


def run(command: Path, question: str) -> str:
    with tempfile.TemporaryDirectory() as sessions:
        whole = seconds_of(command, "run", question, "--workspace", EXAMPLES, "--sessions", sessions)
        inside = sum(call["seconds"] for call in calls_by_turn(sessions)[0])
    return f"{whole:.1f} s, {1 - inside / whole:.0%} outside model calls"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, metavar="PROGRAM")
    for command in filter(None, (OWN, parser.parse_args().baseline)):
        print(command)
        run(command, QUESTIONS[-1])  # downloads the model, and has it read its instructions
        print(f"  chat: {chat(command)}", flush=True)
        print(f"  run: {run(command, QUESTIONS[1])}", flush=True)
        print(f"  --help: {statistics.median(seconds_of(command, '--help') for _ in range(7)):.2f} s")
