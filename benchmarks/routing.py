"""Usage: routing.py FOLDER, which holds CLINC150 intents as intents.jsonl and utterances.jsonl."""

import json
import random
import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

from orchestrator import ScriptedModel, Session


def measure(intents: list[Any], lines: list[Any]) -> tuple[list[bool], list[bool]]:
    """Whether each line of these intents was routed rightly, and whether each other line was turned away."""
    names = {intent["intent"] for intent in intents}
    routes = [
        {
            "description": intent["intent"].replace("_", " "),
            "examples": intent["examples"],
            "steps": [{"id": 1, "send_to": "Echo", "task": intent["intent"]}],
        }
        for intent in intents
    ]
    workers = {
        "Echo": {"type": "function", "function": "echo.py:echo"},
        "router": {"type": "router", "intents": routes},
    }
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "echo.py").write_text("def echo(text: str): return text")
        Path(scratch, "team.yaml").write_text(json.dumps({"default_agent": "router", "workers": workers}))
        with Session(
            Path(scratch, "team.yaml"), model=ScriptedModel([]), workspace=scratch, sessions=scratch
        ) as session:
            results = [(line["intent"], session.ask(line["text"])) for line in lines]
    routed = [result.message == intent for intent, result in results if intent in names]
    refused = [result.stop == "Clarification" for intent, result in results if intent not in names]
    return routed, refused


def main(folder: Path) -> None:
    intents, lines = (
        [json.loads(line) for line in (folder / name).open()] for name in ("intents.jsonl", "utterances.jsonl")
    )
    draw = random.Random(1)
    for size, teams in ((len(intents), 1), (10, 5), (5, 5), (3, 5)):
        routed, refused = [], []
        for _ in range(teams):
            subset = draw.sample(intents, size)
            left_out = {intent["intent"] for intent in intents if intent not in subset}
            marks = measure(subset, [line for line in lines if line["intent"] not in left_out])
            routed, refused = routed + marks[0], refused + marks[1]
        print(f"{size} intents: {mean(routed):.1%} routed rightly, {mean(refused):.1%} out of scope turned away")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
