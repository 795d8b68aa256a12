import json
import os
import secrets
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import psutil
import pytest

from orchestrator import Transcript
from support.home import function, until
from support.model_server import PATIENCE, Refusal, python
from support.processes import ask_each, have_ended

# Two real nodes on loopback, with no dashboard. A line of input ends them.
CLUSTER = """
import sys
from orchestrator.session.batch.cluster import import_ray
import_ray(on_loopback=True)
from ray.cluster_utils import Cluster
size = {"num_cpus": 1, "object_store_memory": 100_000_000}
checks = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 0, "health_check_failure_threshold": 4}
cluster = Cluster(initialize_head=True, head_node_args=size | {"include_dashboard": False, "_system_config": checks})
try:
    for _ in sys.stdin:
        node = cluster.add_node(**size, wait=False)  # it would wait for killed nodes too
        print(cluster.address, node.all_processes["raylet"][0].process.pid, flush=True)
finally:
    cluster.shutdown()
"""


def write(*lines):
    Path("../in.jsonl").write_text(
        "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
    )


def results():
    return (
        [json.loads(line) for line in Path("../out.jsonl").read_text().split("\n")[:-1]]
        if Path("../out.jsonl").exists()
        else []
    )


def command(team, *more):
    return ["batch", "../in.jsonl", "-o", "../out.jsonl", "--team", team, *more]


def test_bad_lines_are_reported_and_stop_nothing(home, server):
    (other := home.root / "other").mkdir()
    (other / "only-here.txt").touch()
    server.default = python("os.listdir()")
    write(
        {"id": "a", "request": "@Coder list", "workspace": "other"},
        "{oops",
        "",
        {"id": "a", "request": "@Picky twice"},
        {"id": 5, "request": "@Picky bad"},
        {"id": 6, "request": "@Picky x", "workspace": "nowhere"},
        {"request": "@Picky fine"},
    )
    done = home.cli(*command(home.team("Coder", "Picky")))
    by_id = {result["id"]: result for result in results()}
    assert [by_id[id]["stop"] for id in ("a", 5, 6, 7)] == ["Completed", "TaskFailure", "TaskFailure", "Completed"]
    assert by_id["a"]["message"] == "['only-here.txt']" and Transcript(by_id["a"]["session"]).replay().matches
    assert done.returncode == 1 and all(f"line {n}:" in done.stderr for n in (2, 4, 5, 6))
    assert all(part in done.stdout for part in ("2 Completed", "2 TaskFailure", "2 bad lines", "100 tokens in"))


def test_jobs_bound_the_concurrency(home, server):
    meeting, inside, most = threading.Barrier(3), [], []

    def reply(_):
        inside.append(None)
        meeting.wait(PATIENCE)
        most.append(len(inside))
        meeting.wait(PATIENCE)
        inside.pop()
        return "ok"

    server.default = reply
    write(*({"id": n, "request": "@Writer x"} for n in range(9)))
    assert home.cli(*command(home.team("Writer"), "--jobs", 3)).returncode == 0 and max(most) == 3


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_running_again_does_only_what_is_missing(home, ending):
    write(*({"id": n, "request": f"@Files log:{n} {'await:go' * (n in (3, 4))}"} for n in range(8)))
    arguments = command(home.team("Files"), "--jobs", 2)
    process = home.spawn(*arguments)
    until(lambda: Path("log").exists() and len(Path("log").read_text().split()) == 5)
    assert "Another batch" in home.cli(*arguments).stderr
    process.send_signal(ending)
    assert "Traceback" not in process.communicate()[1]
    with open("../out.jsonl", "a") as file:
        file.write('{"id": 7, "sess')
    Path("go").touch()

    home.cli(*arguments)
    assert sorted(result["id"] for result in results()) == list(range(8))
    assert Counter(Path("log").read_text().split()) == {str(n): 1 for n in range(8)}
    assert home.cli(*arguments, "--retry-failed").returncode == 0 and len(results()) == 8
    assert Path("log").read_text().split()[8:] in (["3", "4"], ["4", "3"])


def test_a_new_results_file_starts_afresh_and_a_foreign_one_is_left_alone(home, server):
    server.say(Refusal(401, {}), "fine")
    write({"id": 1, "request": "@Writer x"})
    arguments = command(home.team("Writer"))
    assert [home.cli(*arguments).returncode for _ in range(2)] == [1, 1] and len(server.requests) == 1
    os.remove("../out.jsonl")
    assert home.cli(*arguments).returncode == 0
    Path("../out.jsonl").write_text("my notes")
    assert home.cli(*arguments).returncode == 2 and Path("../out.jsonl").read_text() == "my notes"


def test_a_private_ray_cluster_has_the_same_sandbox_and_sessions_come_home(home, server):

    Path(".env").write_text("hush")
    Path("users.csv").write_text("name,password\nann,made-up\n")
    (home.root / "mine.py").write_text("def twice(x): return 2 * x")
    server.default = python(
        "open('out.txt', 'w').write('x')\ntwice(read_table('sales.csv').amount.sum()), sorted(os.listdir())"
    )
    given = "params: {n: 1}\nsteps: [{id: 1, send_to: Coder, task: Use n, run: twice(n)}]"
    (home.root / "plan.yaml").write_text(given)
    write({"id": 0, "plan": str(home.root / "plan.yaml"), "params": {"n": 4}}, {"id": 1, "request": "@Coder go"})
    team = home.team(workers={"Coder": {"type": "code", "functions": ["mine.py"]}}, model={"api_key_env": "MINE"})
    done = home.cli_process(*command(team, "--ray", "local"), env={"MINE": "sk-0123456789"})
    assert done.returncode == 0, done.stderr
    planned, result = sorted(results(), key=lambda each: each["id"])
    assert (planned["message"], planned["usage"]["calls"]) == ("8", 0)
    assert result["message"] == "(84, ['out.txt', 'sales.csv'])" and Path(result["artifacts"][0]).read_text() == "x"
    assert "not sent users.csv" in result["warnings"][0]
    Path("users.csv").unlink()
    assert server.headers[0]["authorization"] == "Bearer sk-0123456789"
    recorded = Transcript(result["session"])
    assert recorded.replay().matches and recorded.rerun()[0].message == result["message"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its token, and a function that adds a node to its head and gives the address and that node's process id."""
    token = secrets.token_hex(32)
    with subprocess.Popen(
        [sys.executable, "-c", CLUSTER],
        cwd=tmp_path_factory.mktemp("cluster"),
        env=os.environ | {"RAY_AUTH_TOKEN": token},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def add_node():
            print(file=process.stdin, flush=True)
            return process.stdout.readline().split()

        yield token, add_node
        process.communicate()


@pytest.mark.parametrize("is_safe", [True, False])
def test_a_node_that_dies_leaves_exactly_one_result_for_each_request(home, server, monkeypatch, cluster, is_safe):
    token, add_node = cluster
    monkeypatch.setenv("RAY_AUTH_TOKEN", token)
    released = threading.Event()
    server.say(*["ok"] * 4)
    server.default = lambda _: released.wait(PATIENCE) and "ok"
    write(*({"id": n, "request": f"@Writer {n}"} for n in range(20)))
    team = home.team("Writer", workers={"Echo": function("echo", repeatable=is_safe)})
    address, raylet = add_node()
    process = home.spawn(*command(team, "--ray", address, "--jobs", 4))
    until(lambda: len(server.requests) == 8 or process.poll() is not None)
    node = psutil.Process(int(raylet))
    family = [node, *node.children(recursive=True)]
    ask_each(family, psutil.Process.kill)
    until(lambda: have_ended(family))
    released.set()
    progress = process.communicate()[1]

    assert sorted(result["id"] for result in results()) == list(range(20)), progress
    stops = Counter(result["stop"] for result in results())
    if is_safe:
        assert stops == {"Completed": 20} and len(server.requests) > 20
    else:
        assert 1 <= stops["Interrupted"] <= 4 and len(server.requests) <= 20
    assert all(Transcript(result["session"]).replay().matches for result in results() if result["session"])
