"""Usage: routing.py FOLDER, which holds CLINC150 intents as intents.jsonl and utterances.jsonl."""

import json
import sys
import tempfile
from pathlib import Path

from orchestrator import ScriptedModel, Session


def main(folder: Path) -> None:
    intents, lines = (
        [json.loads(line) for line in (folder / name).open()] for name in ("intents.jsonl", "utterances.jsonl")
    )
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
    print(f"routed rightly: {sum(routed)} of {len(routed)}, {sum(routed) / len(routed):.1%}")
    print(f"out of scope turned away: {sum(refused)} of {len(refused)}, {sum(refused) / len(refused):.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
