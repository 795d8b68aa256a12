"""The engine's own cost beside LangGraph's, both durable: CPU a step, and the makespan of staggered chains."""

import argparse
import asyncio
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from shapes import CHAINS, CRITICAL_PATH

from orchestrator import ScriptedModel, Session

SIZES = (100, 1000, 10_000)
RUNS = 3
PATIENCE = 30  # seconds for one run of LangGraph


async def nothing(task: str) -> str:
    return "done"


async def wait(task: str) -> str:
    await asyncio.sleep(float(task))
    return "done"


def run(function: str, steps: Sequence[tuple[str, Sequence[int]]]) -> tuple[float, float]:
    """CPU and wall seconds of a whole turn: reading and checking the plan, running it, and the Planner's last word."""
    plan = [
        {"id": id, "task": task, "send_to": "Step", "depends_on": [{"step": n, "kind": "sequential"} for n in after]}
        for id, (task, after) in enumerate(steps, 1)
    ]
    script = ScriptedModel([{"stop": "InProcess", "init_plan": plan}, {"stop": "Completed", "message": "All ran."}])
    with tempfile.TemporaryDirectory() as scratch:
        team = Path(scratch, "team.yaml")
        team.write_text(
            f"limits: {{steps: 20000}}\nworkers: {{Step: {{type: function, function: '{__file__}:{function}'}}}}"
        )
        with Session(team, model=script, workspace=scratch, sessions=Path(scratch, "sessions")) as session:
            cpu, wall = time.process_time(), time.perf_counter()
            result = session.ask("Run the steps.")
            spent = time.process_time() - cpu, time.perf_counter() - wall
    assert [step.status for step in result.plan if step.send_to == "Step"] == ["done"] * len(steps), result.message
    return spent


def theirs(python: str | None, *arguments: object) -> str:
    if not python:
        return "not run"
    command = [python, str(Path(__file__).with_name("langgraph_side.py")), *map(str, arguments)]
    try:
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=PATIENCE).stdout.strip()
    except subprocess.TimeoutExpired:
        return f"over {PATIENCE} s in all"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--langgraph", metavar="PYTHON", help="has langgraph and langgraph-checkpoint-sqlite")
    python = parser.parse_args().langgraph
    run("nothing", [("warm up", [])])
    for shape in ("chain", "fan-out"):
        for size in SIZES:
            steps = [(f"step {n}", [n] if n and shape == "chain" else []) for n in range(size)]
            runs = RUNS if size < SIZES[-1] else 1
            cpu = min(run("nothing", steps)[0] for _ in range(runs))
            others = (f"LangGraph {way}: {theirs(python, shape, way, size, runs)}" for way in ("default", "best"))
            print(f"{shape} of {size:,}, ms a step: {cpu / size * 1000:.2f}", *others, sep="; ", flush=True)

    steps = []
    for chain in CHAINS:
        steps += [(str(seconds), [len(steps) + n] if n else []) for n, seconds in enumerate(chain)]
    others = (f"LangGraph {way}: {theirs(python, 'staggered', way, 0, RUNS)}" for way in ("default", "best"))
    makespan = min(run("wait", steps)[1] for _ in range(RUNS))
    print(f"makespan over critical path: {makespan / CRITICAL_PATH:.3f}", *others, sep="; ")


if __name__ == "__main__":
    main()
