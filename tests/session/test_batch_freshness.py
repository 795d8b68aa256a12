"""A batch or an evaluation that is run again after its files have changed."""

import json
import os
from pathlib import Path

import pytest

from support.model_server import python

TOTAL = python("read_table('sales.csv').amount.sum()")


def write(*lines):
    Path("../in.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def change_keeping_size_and_time(path):
    before = path.stat()
    path.write_text(path.read_text().replace("32", "99"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("files", [{}, {"files": ["workspace/sales.csv"]}])
def test_only_a_request_whose_file_has_changed_runs_again(home, server, files):
    def messages():
        done = home.cli("batch", "../in.jsonl", "-o", "../out.jsonl", "--team", team, "--jobs", 1, "--json")
        assert json.loads(done.stdout)["stops"] == {"Completed": 2}
        return sorted(json.loads(line)["message"] for line in Path("../out.jsonl").read_text().splitlines())

    team = home.team("Coder", "Writer")
    write({"id": "sum", "request": "@Coder add up", **files}, {"id": "city", "request": "@Writer a city"})
    server.say(TOTAL, "Lyon", TOTAL)
    assert messages() == ["42", "Lyon"]
    Path("sales.csv").touch()
    assert (messages(), len(server.requests)) == (["42", "Lyon"], 2)
    change_keeping_size_and_time(Path("sales.csv"))
    assert (messages(), len(server.requests)) == (["109", "Lyon"], 3)


def test_a_case_with_side_effects_is_named_as_stale(home):
    team = home.team("Files")
    write({"id": "pay", "request": "@Files need:sales.csv log:paid", "expect": {"contains": "paid"}})
    assert home.cli("eval", "../in.jsonl", "--team", team).returncode == 0
    change_keeping_size_and_time(Path("sales.csv"))
    done = home.cli("eval", "../in.jsonl", "--team", team, "--json")
    [failure] = json.loads(done.stdout)["failures"]
    assert (done.returncode, failure["id"], Path("log").read_text()) == (1, "pay", "paid\n")
    assert "stale" in failure["why"][0] and "sales.csv" in failure["why"][0]


def test_a_case_runs_again_after_the_teams_own_code_has_changed(home):
    write({"request": "@Tool a city", "expect": {"contains": "Paris"}})
    team = home.team(workers={"Tool": {"type": "function", "function": "tool.py:city"}})
    for city, code in (("Paris", 0), ("Lyon", 1)):
        (home.root / "tool.py").write_text(f"def city(text):\n    return {city!r}\n")
        assert home.cli("eval", "../in.jsonl", "--team", team).returncode == code
