"""1,000 turns in one session against a loopback model that spoils one call in five."""

import random
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import psutil

from orchestrator import Session
from orchestrator.models import client

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.model_server import Refusal, Server, Stream, plan, python, step, word

TURNS = 1000
chance = random.Random(0)
faults: Counter[str] = Counter()


def right_reply(request: Any) -> tuple[str, str]:
    """And the same reply cut off where what is left would give a wrong answer."""
    text = "\n".join(message["content"] for message in request["messages"])
    number = re.findall(r"Triple (\d+)", text)[-1]
    if "response_format" not in request:
        return python(f"3 * {number}"), f"```python\n3 * {number[:-1]}"
    results = re.findall(r"done\): (\d+)", text.rpartition("User: Triple")[2])
    if results:
        return word(results[-1]), word(results[-1])[:-3]
    return plan(step(1, f"Triple {number}")), plan(step(1, f"Triple {number}"))[:-40]


def reply(request: Any) -> Any:
    whole, cut = right_reply(request)
    spoilt = {
        "429": Refusal(429, {"error": {"message": "Slow down"}}, {"retry-after": "0"}),
        "500": Refusal(500, {"error": {"message": "Oops"}}),
        "html": Refusal(200, "<html>", {"content-type": "text/html"}),
        "length": Stream([cut], "length"),
        "no finish": Stream([cut], None),
        "broken": Stream([cut], broken=True),
        "stall": Stream([whole], delay=1),
        "empty": Stream([]),
        "prose": "Let me think about that.",
    }
    if chance.random() >= 0.2:
        return whole
    faults[kind := chance.choice(list(spoilt))] += 1
    return spoilt[kind]


def main() -> None:
    client.FIRST_WAIT = 0.01
    server, outcomes, memory = Server(), Counter[str](), []
    server.default = reply
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        team = Path(scratch, "team.yaml")
        model = f"{{base_url: '{server.url}', model: test, context: 8192, timeout: 0.5}}"
        team.write_text(f"models: {{default: {model}}}\nworkers: {{Coder: {{type: code}}}}")
        with Session(team, workspace=scratch, sessions=Path(scratch, "sessions")) as session:
            for turn in range(1, TURNS + 1):
                result = session.ask(f"Triple {10_000 + turn}")
                is_wrong = result.stop == "Completed" and result.message != str(3 * (10_000 + turn))
                outcomes["wrong but Completed" if is_wrong else result.stop] += 1
                server.requests.clear()
                server.headers.clear()
                if turn % 250 == 0:
                    memory.append(round(psutil.Process().memory_info().rss / 2**20))
    print(f"{dict(outcomes)} in {time.monotonic() - started:.0f} s, with {faults.total()} faults")
    print(f"memory every 250 turns: {memory} MB")


if __name__ == "__main__":
    main()
