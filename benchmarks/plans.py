"""Usage: plans.py FOLDER RESULTS [--every N] [options for batch].

Scores first plans against labelled workers and links. `--every` takes every Nth case of each domain.
FOLDER holds tools.json (descriptions by tool, by domain) and cases.jsonl (id, domain, request, gold_nodes, gold_edges).
It runs the `orchestrator` on your PATH, and goes on where it stopped if RESULTS is the same.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from scoring import read


def worker_name(tool: str) -> str:
    return "_".join(re.findall(r"\w+", tool))


def plan_all(cases: list[Any], tools: dict[str, str], results: Path, options: list[str]) -> dict[str, Any]:
    workers = {
        worker_name(tool): {"type": "function", "function": "tools.py:work", "description": description}
        for tool, description in tools.items()
    }
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "tools.py").write_text("def work(task: str) -> str:\n    return task\n")
        Path(scratch, "team.yaml").write_text(json.dumps({"workers": workers}))
        requests = (json.dumps({"id": case["id"], "request": case["request"]}) for case in cases)
        Path(scratch, "requests.jsonl").write_text("\n".join(requests))
        files = ["requests.jsonl", "-o", str(results), "--sessions", str(results.with_suffix(".sessions"))]
        command = ["orchestrator", "batch", *files, "--team", "team.yaml", "--jobs", "1", "--plan-only", *options]
        subprocess.run(command, cwd=scratch, stdout=subprocess.DEVNULL)
    return {result["id"]: result["init_plan"] for result in read(results)}


def graph_of(plan: list[Any]) -> dict[str, set[Any]]:
    workers = {step["id"]: step["send_to"] for step in plan if step["send_to"] != "User"}
    links = {
        (workers[needed], step["send_to"])
        for step in plan
        for needed in [*(edge["step"] for edge in step["depends_on"]), step.get("for_each")]
        if needed in workers and step["id"] in workers
    }
    return {"node": set(workers.values()), "link": links}


def main(folder: Path, results: Path, every: int, options: list[str]) -> None:
    shared: Counter[tuple[str, str]] = Counter()
    total: Counter[tuple[str, str]] = Counter()
    for domain, tools in json.loads((folder / "tools.json").read_text(encoding="utf-8")).items():
        cases = [case for case in read(folder / "cases.jsonl") if case["domain"] == domain][::every]
        plans = plan_all(cases, tools, results.with_suffix(f".{domain}.jsonl"), options)
        for case in cases:
            gold = {
                "node": set(map(worker_name, case["gold_nodes"])),
                "link": {tuple(map(worker_name, edge)) for edge in case["gold_edges"]},
            }
            for part, planned in graph_of(plans[case["id"]]).items():
                for group in ("all", domain):
                    shared[group, part] += len(planned & gold[part])
                    total[group, part] += len(planned) + len(gold[part])
    for (group, part), count in sorted(total.items()):
        if not count:  # a small sample may have no links
            continue
        print(f"{group}: {part} F1 {200 * shared[group, part] / count:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--every", type=int, default=1)
    arguments, options = parser.parse_known_args()
    main(arguments.folder, arguments.results.resolve(), arguments.every, options)
