"""How long a person waits, with the real model: in an open chat, for a whole `run`, and for `--help`.

With --baseline, another install's `orchestrator` is measured in the same way, and the chats' medians are compared.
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


def ask(process: subprocess.Popen, question: str) -> dict:
    started = time.perf_counter()
    print(question, file=process.stdin, flush=True)
    line = process.stdout.readline()
    if not line:
        raise SystemExit(f"{process.args[0]} ended without answering. Start it yourself to see why.")
    return json.loads(line) | {"wait": time.perf_counter() - started}


def cached_shares(calls: list[dict]) -> dict[str, str]:
    """For each role's first call."""
    shares: dict[str, str] = {}
    for call in calls:
        usage = call["usage"]
        shares.setdefault(call["role"], f"{usage['cached_tokens'] / max(usage['prompt_tokens'], 1):.0%}")
    return shares


def chat(command: Path) -> float:
    """Prints the figures, and returns the median wait. The first question loads the model, and is left out."""
    with tempfile.TemporaryDirectory() as sessions:
        arguments = [command, "--json", "--workspace", EXAMPLES, "--sessions", sessions]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(arguments, text=True, **pipes) as process:
            answers = [ask(process, question) for question in QUESTIONS][1:]
        turns = calls_by_turn(sessions)[1:]
    waits = [answer["wait"] for answer in answers]
    median = statistics.median(waits)
    outside = 1 - sum(call["seconds"] for turn in turns for call in turn) / sum(waits)
    # A failure can be quick, so the median means little without this count.
    answered = sum(answer["stop"] == "Completed" and bool(answer.get("tables")) for answer in answers)
    print(f"  chat: median {median:.1f} s, of {', '.join(f'{wait:.1f}' for wait in waits)}")
    print(f"    {answered} of {len(answers)} answered with a table; {outside:.0%} outside the model")
    print(f"    cached in turn 2: {cached_shares(turns[0])}", flush=True)
    return median


def run(command: Path, question: str) -> str:
    with tempfile.TemporaryDirectory() as sessions:
        whole = seconds_of(command, "run", question, "--workspace", EXAMPLES, "--sessions", sessions)
        inside = sum(call["seconds"] for call in calls_by_turn(sessions)[0])
    return f"{whole:.1f} s, {1 - inside / whole:.0%} outside model calls"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, metavar="PROGRAM")
    parser.add_argument("--chat-only", action="store_true", help="only the chat: a question to warm up, then five")
    arguments = parser.parse_args()
    medians = []
    for command in filter(None, (OWN, arguments.baseline)):
        print(command, flush=True)
        if arguments.chat_only:
            medians.append(chat(command))
            continue
        run(command, QUESTIONS[-1])  # downloads the model, and has it read its instructions
        medians.append(chat(command))
        print(f"  run: {run(command, QUESTIONS[1])}", flush=True)
        print(f"  --help: {statistics.median(seconds_of(command, '--help') for _ in range(7)):.2f} s")
    if arguments.baseline:
        print(f"A question in a chat takes {medians[0] / medians[1]:.2f} of the baseline's time.")


if __name__ == "__main__":
    main()
