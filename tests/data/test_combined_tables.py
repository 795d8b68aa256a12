"""Monthly files as one table, from the question to the exported script; and results whose files have changed."""

import datetime
import json
import subprocess
import sys

import pytest

from orchestrator import ScriptedModel, Session, Transcript

HEADER = "order_id,placed,amt\n"
FILES = {
    "orders_2026-09.csv": HEADER + "9001,2026-09-14,10\n9002,2026-09-20,20\n",
    "orders_2026-10.csv": "amt,order_id,placed\n30,9003,2026-10-15\n40,9004,2026-10-16\n",
    "refunds.csv": "order_id,paid\n9002,5\n9004,7\n9004,1\n",
    "visits_2026-01.csv": "day,people\n20/01/2026,10\n21/01/2026,20\n",
    "visits_2026-02.csv": "day,people\n01/02/2026,30\n03/02/2026,40\n",
}
DECEMBER = HEADER + "9005,2026-12-14,900\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "workspace").mkdir()
    for name, text in FILES.items():
        (tmp_path / "workspace" / name).write_text(text)
    return tmp_path / "workspace"


class Chat:
    """A session whose model gives the same reply until it is told another."""

    def __init__(self, folder):
        self.prompts, self._reply = [], ""
        model = ScriptedModel([self._answer] * 100)
        self.session = Session(model=model, workspace=folder, sessions=folder.parent / "sessions")

    def _answer(self, messages):
        self.prompts.append([message["content"] for message in messages])
        return self._reply

    def ask(self, message, reply):
        self._reply = reply
        return self.session.ask(message)

    def query(self, text):
        return self.ask("@Analyst Answer from the files", f"```sql\n{text}\n```")

    def run(self, code, task="Work it out"):
        return self.ask(f"@Coder {task}", f"```python\n{code}\n```")


@pytest.fixture
def chat(folder):
    chat = Chat(folder)
    with chat.session:
        yield chat


def test_every_worker_takes_the_months_as_one_table_and_a_rerun_takes_in_the_next(chat, folder):
    catalogue = chat.session.catalogue()
    assert [table["name"] for table in catalogue["tables"]] == ["orders", "refunds", "visits"]
    assert catalogue["joins"] == [["refunds.order_id", "orders.order_id"]]

    result = chat.query("SELECT sum(amt) FROM orders")
    assert (result.message.split()[-1], result.check) == ("100", "confirmed")
    assert "4 rows of orders_*.csv (2 files)" in " ".join(result.how)
    system, *_, asked = chat.prompts[-1]
    assert "orders(" in asked and "orders_2026_09" not in asked
    dates = [f"{datetime.date.today() - datetime.timedelta(days):%Y-%m-%d}" for days in (0, 1)]
    assert any(f" {date}." in asked for date in dates) and not any(date in system for date in dates)

    assert chat.query("SELECT sum(paid) FROM refunds JOIN orders_2026_10 USING (order_id)").message.endswith("8")
    code = "print('totals', read_table('orders_*.csv').amt.sum(), sql('FROM orders').amt.sum())"
    assert chat.run(code, "Add up orders_*.csv.").message == "totals 100 100"
    asked = chat.prompts[-1][-1]
    assert "orders_*.csv has the columns 'order_id'" in asked and any(f" {date}." in asked for date in dates)

    (folder / "orders_2026-12.csv").write_text(DECEMBER)
    recorded = Transcript(chat.session.id, sessions=folder.parent / "sessions")
    again = recorded.rerun()
    assert again[0].message.endswith(("1000", "1,000")) and again[2].message == "totals 1000 1000"
    (folder.parent / "script.py").write_text(recorded.export("py"), encoding="utf-8")
    ran = subprocess.run([sys.executable, "../script.py"], cwd=folder, capture_output=True, text=True, check=False)
    assert "totals 1000 1000" in ran.stdout, ran.stderr


def test_a_reading_of_one_part_can_be_picked(chat):
    assert chat.query("SELECT sum(people) FROM visits").check == "confirmed"
    result = chat.query("SELECT count(*) FROM visits WHERE day::VARCHAR LIKE '2026-02%'")
    assert result.check == "disputed" and "In visits_2026-02.csv" in " ".join(result.warnings)
    assert chat.session.pick(1).message.endswith("2")
    assert chat.query("SELECT count(*) FROM visits WHERE month(day) = 2").message.endswith("2")


def test_declared_files_are_one_table_under_its_rules(chat, folder):
    (folder / "web.csv").write_text(DECEMBER)
    rules = "{files: [web.csv, orders_*.csv], where: amt > 10, columns: {gross: {sql: amt * 2}}}"
    (folder / "ORCHESTRATOR.yaml").write_text(f"tables:\n  sales: {rules}\n  visits: {{read: {{dayfirst: true}}}}\n")
    assert chat.query("SELECT sum(gross) // count(DISTINCT file) FROM sales").message.endswith("660")
    assert chat.query("SELECT count(*) FROM visits WHERE month(day) = 2").message.endswith("2")


def test_a_result_is_not_used_in_silence_once_its_file_has_changed(chat, folder):
    def change():
        with (folder / "refunds.csv").open("a") as file:
            file.write("9001,2\n")

    chat.query("SELECT order_id, paid FROM refunds")
    change()
    result = chat.run("result1.paid.sum()")
    assert "from before refunds.csv changed" in chat.prompts[-1][-1]
    assert result.check == "disputed" and "result1, from before refunds.csv" in " ".join(result.warnings)

    chat.query("SELECT order_id, paid FROM refunds")
    assert (chat.run("kept = result1\nkept.paid.sum()").warnings, "changed" in chat.prompts[-1][-1]) == ((), False)
    change()
    assert "kept, from before refunds.csv" in " ".join(chat.run("kept.paid.sum()").warnings)

    chat.query("SELECT file, sum(amt) AS total FROM orders GROUP BY 1")
    (folder / "orders_2026-12.csv").write_text(DECEMBER)
    drawn = chat.ask("@Charter Draw it", json.dumps({"kind": "bar", "x": "file", "y": ["total"]}))
    assert drawn.check == "disputed" and "from before orders_*.csv changed" in drawn.warnings[0]
