"""What the page shows beside the turns: what an approval covers, and a table's rows and doubts."""

import pytest
import yaml

from orchestrator import Approval, OrchestratorError
from orchestrator.session.inspector import AS_IT_IS

WORKERS = {
    "Filer": {"type": "code", "writable": ["{workspace}/bills"]},
    "Shell": {"type": "shell", "writable": ["{workspace}"], "network": True},
}


@pytest.fixture
def inspector(home):
    (home.workspace / "bills").mkdir()
    for name in ("a b.txt", "c.pdf"):
        (home.workspace / "bills" / name).write_text("x")
    return home.session("Echo", workers=WORKERS).inspector


def test_an_approval_lists_the_files_that_are_named_by_path_pattern_or_folder(inspector):
    cases = [
        ("Filer", "import os\nos.remove('./bills/c.pdf')", ("bills/c.pdf",)),
        ("Filer", "for name in glob('bills/*.txt'): print('.')", ("bills/a b.txt",)),
        ("Filer", "shutil.rmtree('bills/')", ("bills/a b.txt", "bills/c.pdf")),
        ("Filer", "not Python (", ()),
        ("Shell", "mv 'bills/a b.txt' x;rm sales.csv;ls", ("bills/a b.txt", "sales.csv")),
        ("Echo", 'echo {"text": "sales.csv"}', ("sales.csv",)),
    ]
    for worker, text, named in cases:
        assert inspector.reach(Approval(worker, text)).named == named


def test_an_approval_says_what_the_worker_may_touch(inspector):
    filer, shell, tool = (inspector.reach(Approval(name, "1")) for name in ("Filer", "Shell", "Echo"))
    assert filer.changeable == ("bills/a b.txt", "bills/c.pdf") and "no network" in " ".join(filer.powers)
    assert "sales.csv" in shell.changeable and "can use the network" in " ".join(shell.powers)
    assert "outside the sandbox" in tool.powers[0]


def test_a_doubt_is_settled_by_keeping_the_present_reading(home, inspector):
    (home.workspace / "costs.csv").write_text("group,item,cost\nHome,Rent,10\n,Power,21\nCar,Fuel,5\n,Tax,37\n")
    (question,) = inspector.questions("costs")
    before = inspector.first_rows("costs", 50).rows
    with pytest.raises(OrchestratorError, match="no longer in doubt"):
        inspector.settle("costs", question.why, "Read it in a way that was never offered.")
    inspector.settle("costs", question.why, AS_IT_IS)
    assert (
        "fill_merged" in yaml.safe_load((home.workspace / "ORCHESTRATOR.yaml").read_text())["tables"]["costs"]["read"]
    )
    assert inspector.questions("costs") == [] and inspector.first_rows("costs", 50).rows == before
