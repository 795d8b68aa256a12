"""What the terminal prints of a written plan."""

import json
from pathlib import Path

FEE = {"type": "object", "properties": {"fee": {"type": "number"}}}


def run(home, steps, **more):
    Path("plan.yaml").write_text(json.dumps({"steps": steps, **more}))
    return home.cli("run", "go", "--team", home.team("Echo", "Split"), "--plan", "plan.yaml")


def test_a_task_has_words_for_a_value_until_it_is_known(home):
    steps = [
        {"id": 1, "send_to": "Echo", "task": '{"fee": 12}', "output": FEE},
        {"id": 2, "send_to": "Echo", "task": "Pay {result:1.fee} in {month}"},
    ]
    assert "Pay ‹fee from step 1› in May" in run(home, steps, params={"month": "May"}, show=[2]).stderr
    assert "Echo: Pay 12 in May" in home.cli("show", "last").stdout


def test_a_piped_fork_with_typed_results_is_a_table(home):
    for name in ("a.txt", "b.txt"):
        Path(name).write_text("text")
    steps = [{"id": 1, "send_to": "Echo", "task": '{"fee": 1200}', "for_each": "*.txt", "output": FEE}]
    lines = run(home, steps, show=[1]).stdout.splitlines()
    assert [line.replace(" ", "") for line in lines[2:]] == ["|a.txt|1,200|", "|b.txt|1,200|"]
