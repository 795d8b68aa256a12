"""How long a session takes to open, at about 10,000 events and at ten times that."""

import subprocess
import sys
import tempfile
from pathlib import Path

from orchestrator import ScriptedModel, Session

TEAM = "workers:\n  Echo: {type: function, function: 'echo.py:echo'}\n"
STEPS = [{"id": n, "task": f"Step {n} " + "x" * 200, "send_to": "Echo"} for n in range(1, 21)]
TURN = [{"stop": "InProcess", "init_plan": STEPS}, {"stop": "Completed", "message": "Finished."}]
EVENTS_IN_A_TURN = 85
OPEN = """
import time
from orchestrator import Session
started = time.perf_counter()
Session.open("last").close()
print(time.perf_counter() - started)
"""


def measure(events: int) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder, turns = Path(name), events // EVENTS_IN_A_TURN + 1
        (folder / "team.yaml").write_text(TEAM)
        (folder / "echo.py").write_text("def echo(text: str): return text")
        model = ScriptedModel(TURN * turns)
        with Session(folder / "team.yaml", model=model, workspace=folder, sessions=folder / "sessions") as session:
            for turn in range(turns):
                session.ask(f"Request {turn}")
                model.requests.clear()
        data = (folder / "sessions" / session.id / "transcript.jsonl").read_bytes()
        seconds = min(float(subprocess.check_output([sys.executable, "-c", OPEN], cwd=folder)) for _ in range(3))
        print(f"{len(data.splitlines()):>7,} events, {len(data) / 1e6:5.1f} MB: {seconds:.2f} s")
        return seconds


if __name__ == "__main__":
    small, large = measure(10_000), measure(100_000)
    print(f"ratio {large / small:.1f}")
