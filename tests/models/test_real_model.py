"""The plumbing of a local model, on the embedded model's smallest sibling. Its answers are not the point."""

import json
import os
import subprocess

import psutil
import pytest

from support.home import COMMAND, function, until
from support.processes import have_ended

MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.real_model
@pytest.mark.timeout(900)
def test_first_runs_that_are_killed_or_concurrent_do_no_harm(home, monkeypatch):
    cache = home.root / "cache"
    monkeypatch.setenv("ORCHESTRATOR_CACHE", str(cache))
    team = home.team("Writer", "Coder", limits={"attempts": 1, "rounds": 1})
    arguments = ["run", "How many rows has sales.csv?", "--team", team, "--model", MODEL, "--json"]

    killed = home.spawn(*arguments)
    assert any("Converting" in line for line in killed.stderr)
    family = psutil.Process(killed.pid).children(recursive=True)
    killed.kill()
    killed.communicate()
    until(lambda: have_ended(family))

    for process in [home.spawn(*arguments) for _ in range(2)]:
        printed, progress = process.communicate()
        usage = json.loads(printed)["usage"]
        assert usage["calls"] and usage["completion_tokens"] and usage["cached_tokens"], printed + progress
    (converted,) = cache.glob("models/*.gguf")

    command = [*COMMAND, "run", "@Writer What is the capital of France?", "--team", team, "--model", converted]
    offline = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert "Paris" in offline.stdout, offline.stderr

    long_request = "@Writer Name one of these: " + " ".join(f"colour{number}" for number in range(60))
    arguments = ["run", long_request, "--team", team, "--model", converted, "--json"]
    first, second = (json.loads(home.cli_process(*arguments).stdout)["usage"] for _ in range(2))
    assert second["cached_tokens"] > first["cached_tokens"] + 100
    assert (cache / "prefixes").stat().st_mode & 0o077 == 0


@pytest.mark.real_model
@pytest.mark.timeout(900)
@pytest.mark.parametrize("others", [0, 12])
def test_the_grammar_lets_even_the_smallest_model_write_only_sound_plans(home, others):
    workers = {f"Tool{n}": function("echo", description=f"Files tax form {n}.") for n in range(others)}
    team = home.team("Coder", "Writer", workers=workers)
    requests = ["Count the rows of sales.csv", "Total sales.csv, then write a poem about it", "Tidy up sales.csv"]
    lines = (json.dumps({"id": n, "request": request}) for n, request in enumerate(requests))
    (home.root / "in.jsonl").write_text("\n".join(lines))
    home.cli_process("batch", "../in.jsonl", "-o", "../out.jsonl", "--plan-only", "--team", team, "--model", MODEL)
    results = [json.loads(line) for line in (home.root / "out.jsonl").read_text().splitlines()]
    events = [event for result in results for event in home.events(result["session"])]
    complaints = [event["complaint"] for event in events if event["type"] == "ReplyRejected"]
    assert len(results) == 3 and all("cannot open files" in each for each in complaints)  # no grammar can rule that out
    assert sum(result["usage"]["calls"] for result in results) == 3 + len(complaints), results
    assert any(result["init_plan"] for result in results)
    assert all(home.cli("replay", result["session"]).returncode == 0 for result in results)
