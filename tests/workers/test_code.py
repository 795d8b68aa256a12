import sqlite3
from pathlib import Path

import pytest

from orchestrator.core.mentions import files_named
from orchestrator.workers.code.snippets import code_in
from support.model_server import plan, python, step, text_of, word


def runner(home, **options):
    """Runs code as the model's only attempt, in one session."""
    coder = {"type": "code", "memory": 1500, **options}
    session = home.shared_session(workers={"Coder": coder}, limits={"attempts": 1})

    def run(code, task="do it"):
        home.server.say(python(code))
        return session.ask(f"@Coder {task}")

    return run


@pytest.fixture
def run(home):
    return runner(home)


@pytest.fixture(scope="module")
def run_warm(shared_home):
    return runner(shared_home, timeout=8)


def test_the_main_job(home, server):
    steps = step(1, "Load sales.csv"), step(2, "Add up amount", after=[1]), step(3, "Tell", "User", review=[2])
    server.say(
        plan(*steps), python("df = read_table('sales.csv')\nprint('rows', len(df))\ndf.amount.sum()"), word("42")
    )
    result = home.session("Coder").ask("Total of sales.csv?")
    assert (result.plan[0].merged_from, result.plan[0].result, result.warnings) == ((1, 2), "rows 2\n42", ())
    assert "'amount' (int, 10 to 32)" in text_of(server.requests[1]) and "south,32" in text_of(server.requests[1])


def test_code_is_amended_from_its_error(home, server):
    server.say(python("read_table('sales.csv')['Amount']"), python("'fixed'"))
    assert home.session("Coder").ask("@Coder sum sales.csv").message == "fixed"
    assert "Line 1: read_table('sales.csv')['Amount']\nKeyError: 'Amount'" in server.last


def test_a_database_is_shown_with_its_schema_and_rows(run, server):
    with sqlite3.connect("shop.db") as database:
        database.executescript("create table orders (sku VARCHAR(9), n INT); insert into orders values ('A-17', 3)")
    assert run("sqlite3.connect('shop.db').execute('select n from orders').fetchone()[0]", "see shop.db").message == "3"
    assert all(part in server.last for part in ("orders", "VARCHAR(9)", "A-17"))


def test_files_and_charts_become_artifacts_and_variables_last(run):
    first = run("x = 6\nopen('a.txt', 'w').write('hi')\nplt.plot([1, 2])\nplt.show()\nplt.close()")
    assert [path.name for path in first.artifacts] == ["a.txt", "chart-1.png"]
    assert first.artifacts[1].read_bytes().startswith(b"\x89PNG") and not Path("a.txt").exists()
    second = run("plt.bar([1], [x])\nplt.show()\nplt.savefig('mine.png')")
    assert (second.message, [path.name for path in second.artifacts]) == ("Wrote mine.png.", ["mine.png"])


def test_a_timeout_interrupts_a_loop_that_prints_and_keeps_output_and_variables(home):
    run = runner(home, timeout=4)
    result = run("x = 7\nprint('first')\nwhile True: print('again' * 20)")
    assert result.message.startswith("first\nagain") and "Timed out after 4 s" in result.message
    assert len(result.message) < 25_000
    assert run("x").message == "7"


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("os._exit(3)", "died"),
        ("input('?')", "nobody can type"),
        ("bytearray(3 * 2**30)", "1,500 MB"),
        ("import signal\nsignal.signal(2, signal.SIG_IGN)\nwhile True: pass", "Timed out"),
        ("import subprocess\n[subprocess.Popen(['sleep', '60']) for _ in range(99)][0].wait()", "processes"),
    ],
)
def test_runaway_code_costs_its_own_step_only(run_warm, code, error):
    run_warm(f"kept = {error!r}")
    result = run_warm(f"print('so far')\n{code}")
    assert result.stop == "TaskFailure" and result.message.startswith("so far") and error in result.message
    assert run_warm("kept").message == error


def test_long_output_goes_to_a_file(run):
    result = run("print('a' * 10**6 + 'end')")
    assert result.message.endswith("aend") and len(result.message) < 25_000
    assert Path(result.warnings[0].rpartition(" in ")[2].rstrip(".")).stat().st_size == 10**6 + 4


def test_a_workspace_file_does_not_shadow_a_library(run):
    Path("statistics.py").write_text("raise SystemExit('shadowed')")
    assert run("statistics.mean([1, 3])").message == "2"


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("Sure:\n```python\nx = 1\n```\nIt prints:\n```\n1\n```", "x = 1"),
        ("Sure: ```py\nx = 1\n```", "x = 1"),
        ("```python\nprint('```')\n```", "print('```')"),
        ("```python\nx = 1```", "x = 1"),
        ("print(1)", "print(1)"),
        ("```python\nx = 1\n```\n```python\ny = x + 12", None),
        ("Sorry", None),
    ],
)
def test_finding_the_code(reply, code):
    assert code_in(reply) == code


def test_finding_the_files_that_a_task_names():
    files = ["a.csv", "data.csv", "old/data.csv", "sub/Umsätze 2025.csv", "orders.xlsx"]
    assert files_named("join ./data.csv.", files) == ["data.csv"]
    assert files_named("sum umsätze 2025.csv and a.csv", files) == ["sub/Umsätze 2025.csv", "a.csv"]
    assert files_named("see old/data.csv", files) == ["old/data.csv"]
    assert files_named("how many orders are there", files) == []
    assert files_named("请用orders.xlsx统计", files) == ["orders.xlsx"]
