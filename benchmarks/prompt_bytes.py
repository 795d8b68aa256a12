"""What "count rows" sends to a scripted model, and how much of the next such request no cache can hold."""

import argparse
import tempfile
from pathlib import Path

from orchestrator import ScriptedModel, Session

REQUESTS = ("count rows for ./demo_data.csv", "how many rows does demo_data.csv have?")
CODE = "```python\nprint(len(read_table('demo_data.csv')))\n```"


def prompts(profile: str, request: str, workspace: Path) -> list[bytes]:
    plan = {"stop": "InProcess", "init_plan": [{"id": 1, "task": request, "send_to": "Coder", "depends_on": []}]}
    script = ScriptedModel([plan, CODE, {"stop": "Completed", "message": "720"}])
    with tempfile.TemporaryDirectory() as scratch:
        team = Path(scratch, "team.yaml")
        team.write_text(
            f"models: {{default: {{model: embedded, profile: {profile}}}}}\n"
            "workers: {Analyst: {type: sql}, Reader: {type: rag}, Charter: {type: chart},\n"
            "  Coder: {type: code}, Writer: {type: llm}}"
        )
        with Session(team, model=script, workspace=workspace, sessions=Path(scratch, "sessions")) as session:
            result = session.ask(request)
    assert result.message.strip().isdigit(), result.message
    return ["".join(message["content"] for message in messages).encode() for messages in script.requests]


def shared(one: bytes, other: bytes) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds demo_data.csv")
    folder = parser.parse_args().folder
    for profile in ("full", "compact"):
        first, second = (prompts(profile, request, folder) for request in REQUESTS)
        fresh = sum(len(now) - max(shared(now, old) for old in first) for now in second)
        print(f"{profile}: {len(first)} calls, {sum(map(len, first)):,} bytes; {fresh:,} new in the next session")
