"""An unsure answer offers other readings, and the user may pick one."""

import json
import os
import subprocess
import sys
import threading

import pytest

from orchestrator import OrchestratorError, ScriptedModel, Session, Transcript
from support.model_server import PATIENCE, SECOND_ATTEMPT, plan, python, sql, step, text_of, word

ALL = "SELECT count(*) FROM orders"
FAR = f"{ALL} WHERE km > 1"
RETURNED = f"{ALL} WHERE status = 'returned'"
RIVALS = [sql(ALL), sql(FAR), sql(RETURNED)]
VISITS = "day,people\n01/02/2025,10\n03/01/2025,20\n02/03/2025,30\n"
FIRST_VISIT = "SELECT people FROM visits ORDER BY day LIMIT 1"


def rows(result):
    return result.tables[-1]["rows"]


def disputed(shop, *workers):
    shop.server.say(*RIVALS)
    session = shop.session("Analyst", *workers)
    return session, session.ask("@Analyst how many orders?")


def test_a_pick_is_confirmed_with_no_model_and_can_be_changed_replayed_and_rerun(shop):
    session, first = disputed(shop)
    offered = first.to_dict()["readings"]
    assert [reading["tables"][0]["rows"] for reading in offered] == [[[2]], [[1]]]
    assert offered[1]["difference"] == "It requires that status is returned."
    assert first.check == "disputed" and len(first.warnings) == 1

    picked = session.pick(2)
    assert (rows(picked), picked.check, picked.usage.calls, picked.warnings) == ([[1]], "confirmed", 0, ())
    assert (picked.message, picked.how, picked.readings) == (first.readings[1].message, first.readings[1].how, ())
    assert rows(session.pick(1)) == [[2]]
    assert Transcript(session.id).replay().matches

    with (shop.workspace / "orders.csv").open("a") as file:
        file.write("7004;A-1;returned;1,0;5\n")
    with Session.rerun(session.id) as again:
        assert [rows(again.resume()) for _ in range(3)] == [[[4]], [[2]], [[3]]]
    assert "changed since" in session.pick(2).warnings[0]


def test_follow_ups_build_on_the_pick(shop, server):
    session, _ = disputed(shop, "Coder")
    session.pick(2)
    server.say(python("int(result1.iloc[0, 0]) * 100"))
    assert session.ask("@Coder times a hundred").message == "100"

    server.say(plan(step(1, "and their total?", "Analyst")), sql(FAR), sql(FAR), word("Done."))
    server.requests.clear()
    session.ask("and their total?")
    planner, analyst, *_ = server.requests
    assert "status is returned" in text_of(planner)
    assert [message["content"] for message in analyst["messages"] if message["role"] == "assistant"][-1] == sql(
        RETURNED
    )
    assert sql(ALL) not in text_of(analyst)


def test_a_bad_pick_is_refused_and_costs_no_turn(shop, server):
    with pytest.raises(OrchestratorError, match="no reading"):
        shop.session("Analyst").pick(1)
    session, _ = disputed(shop)
    for message in ("/pick", "/pick 0", "/pick 3", "/pick -1", "/pick two", "/pick 1 2"):
        with pytest.raises(OrchestratorError, match="/pick 1 or /pick 2"):
            session.ask(message)
    server.say(sql(ALL), sql(ALL))
    assert session.ask("@Analyst all of them").to_dict()["readings"] == []
    with pytest.raises(OrchestratorError, match="no reading"):
        session.pick(1)
    assert len(session.messages) == 2


def test_the_terminal_lists_readings_and_takes_a_pick_in_a_later_run_or_chat(shop, server):
    server.say(*RIVALS)
    first = shop.cli("run", "@Analyst how many?", "--team", shop.team("Analyst"))
    id = shop.transcript().parent.name
    assert "  2. " in first.stderr and "status is returned" in first.stderr and f"--session {id}" in first.stderr
    assert shop.cli("run", "--session", id, "/pick 9").returncode == 2
    picked = json.loads(shop.cli("run", "--session", id, "/pick 2", "--json").stdout)
    assert (picked["tables"][0]["rows"], picked["check"]) == ([[1]], "confirmed")
    chat = shop.cli("chat", "--session", id, input="/pick 7\n/pick 1\n")
    assert chat.returncode == 0 and chat.stdout.strip().endswith(": 2")
    for name in ("report.html", "session.md"):
        shop.cli("export", id, "-o", name, *(["--format", "report"] if "report" in name else []))
        assert "It requires that km" in (shop.workspace / name).read_text()


def test_an_interrupted_pick_is_resumed(shop):
    session, _ = disputed(shop)
    session.pick(2)
    session.close()
    lines = shop.transcript().read_text().splitlines(keepends=True)
    shop.transcript().write_text("".join(lines[:-3]))
    with Session.open(session.id) as again:
        result = again.resume()
    assert (rows(result), result.check, result.usage.calls) == ([[1]], "confirmed", 0)


def test_picking_for_an_inner_step_says_what_was_not_redone(shop, server):
    steps = [step(1, "Count {the} orders", "Analyst"), step(2, "Write it up", "Writer", after=[1])]
    server.say(plan(*steps), *RIVALS, "There are 3.", word("There are 3."))
    session = shop.session("Analyst", "Writer")
    assert session.ask("Write up the orders").readings[0].task == "Count {the} orders"
    picked = session.pick(1)
    assert (rows(picked), picked.plan[0].task) == ([[2]], "Count {the} orders")
    assert "not redone" in picked.warnings[0] and "Write it up" in picked.warnings[0]


@pytest.mark.parametrize("order", ["lowest", "2", "MIN(amount)"])
def test_a_lowest_row_comes_with_the_lowest_total(shop, server, order):
    server.default = sql(f"SELECT sku, min(amount) AS lowest FROM orders GROUP BY 1 ORDER BY {order} LIMIT 1")
    session = shop.session("Analyst")
    [reading] = session.ask("@Analyst which sold least?").readings
    assert reading.tables[0]["rows"] == [["B-2", 50]] and "lowest" not in reading.message.lower()
    assert "the total of amount, not the lowest amount" in reading.difference
    assert session.pick(1).warnings == ()


def test_a_picked_reading_of_a_file_holds_for_queries_code_reruns_and_scripts(home, server):
    (home.workspace / "visits.csv").write_text(VISITS)
    session = home.session("Analyst", "Coder")
    code = python("int(read_table('visits.csv').sort_values('day').people.iloc[0])")
    server.say(code, sql(FIRST_VISIT), sql(FIRST_VISIT))
    assert session.ask("@Coder who came first?").message == "10"
    first = session.ask("@Analyst who came first?")
    [reading] = first.readings
    assert (rows(first), rows(reading)) == ([[10]], [[20]]) and "visits.csv with the day first" in reading.how[-1]
    picked = session.pick(1)
    assert (rows(picked), picked.check, picked.warnings, picked.how) == ([[20]], "confirmed", (), reading.how)
    server.say(code)
    assert session.ask("@Coder again").message == "20"
    session.close()

    server.say(*[sql("SELECT sum(people) FROM visits WHERE month(day) = 1")] * 2)
    with Session.open(session.id) as again:
        later = again.ask("@Analyst in January?")
    assert (rows(later), later.check) == ([[20]], "confirmed") and "dayfirst: true" in later.how[-1]
    with Session.rerun(session.id) as rerun:
        assert [rerun.resume().message[-2:] for _ in range(5)] == ["20"] * 5  # as the folder now says
    home.cli("export", session.id, "-o", "visits.py")
    printed = subprocess.run([sys.executable, "visits.py"], capture_output=True, text=True, check=True).stdout
    assert [float(line.split()[-1]) for line in printed.splitlines() if line[-1].isdigit()] == [10, 10, 20, 20, 20]

    server.say(sql(FIRST_VISIT), sql(FIRST_VISIT))
    fresh = home.session("Analyst")
    assert rows(fresh.ask("@Analyst who came first?")) == [[20]]
    assert "ORCHESTRATOR.yaml" in reading.difference
    assert not any(table["doubts"] for table in fresh.catalogue()["tables"])


def unsure_of_visits(home, server):
    (home.workspace / "visits.csv").write_text(VISITS)
    server.default = sql(FIRST_VISIT)
    session = home.session("Analyst")
    session.ask("@Analyst who came first?")
    return session, home.workspace / "ORCHESTRATOR.yaml"


def test_a_reading_that_cannot_be_written_down_says_so_and_holds_for_the_session(home, server, monkeypatch):
    session, file = unsure_of_visits(home, server)
    file.write_text("# mine\n")
    access = os.access  # file modes do not hold root back
    monkeypatch.setattr(os, "access", lambda path, *mode, **keys: path != file and access(path, *mode, **keys))
    picked = session.pick(1)
    assert rows(picked) == [[20]] and "this session only" in picked.warnings[0]
    assert rows(session.ask("@Analyst again")) == [[20]] and file.read_text() == "# mine\n"


def test_a_pick_leaves_a_bad_file_alone_and_can_be_made_once_that_is_mended(home, server):
    session, file = unsure_of_visits(home, server)
    file.write_text("tabels: {}\n")
    with pytest.raises(OrchestratorError, match=r"ORCHESTRATOR\.yaml:1"):
        session.pick(1)
    assert file.read_text() == "tabels: {}\n"
    file.unlink()
    assert rows(session.pick(1)) == [[20]] and "dayfirst: true" in file.read_text()


def test_a_picked_query_still_says_its_doubt_about_a_file(home, server):
    (home.workspace / "visits.csv").write_text(VISITS)
    server.say(sql("SELECT sum(people) FROM visits"), sql(FIRST_VISIT), sql("SELECT count(*) FROM visits"))
    session = home.session("Analyst")
    session.ask("@Analyst how many?")
    picked = session.pick(1)
    assert (rows(picked), picked.check) == ([[10]], "confirmed") and "visits.csv" in picked.warnings[0]
    assert rows(session.pick(1)) == [[20]]


def test_a_reading_with_other_rows_counts_those(home, server):
    (home.workspace / "scores.csv").write_text("Ann,12\nBob,30\nCy,7\n")
    server.default = sql("SELECT count(*) FROM scores")
    session = home.session("Analyst")
    [reading] = session.ask("@Analyst how many?").readings
    assert rows(reading) == [[2]] and "all 2 rows" in reading.how[0]
    assert session.pick(1).how == reading.how and rows(session.ask("@Analyst again")) == [[2]]


def test_a_pick_holds_for_code_that_gets_a_file_without_its_secret_column(home, server):
    lines = VISITS.splitlines()
    (home.workspace / "visits.csv").write_text(f"{lines[0]},password\n" + "".join(f"{x},hunter22\n" for x in lines[1:]))
    code = python("int(read_table('visits.csv').sort_values('day').people.iloc[0])")
    server.say(code, sql(FIRST_VISIT), sql(FIRST_VISIT), code)
    session = home.session("Analyst", "Coder")
    assert session.ask("@Coder who came first?").message == "10"
    session.ask("@Analyst who came first?")
    session.pick(1)
    assert session.ask("@Coder again").message == "20"


def test_two_attempts_run_at_once_and_are_recorded_in_the_order_of_asking(shop, server):
    second_arrived = threading.Event()

    def slow(_):
        assert second_arrived.wait(PATIENCE)
        threading.Event().wait(0.3)
        return sql(ALL)

    def quick(_):
        second_arrived.set()
        return sql(FAR)

    server.say(slow, quick, sql(RETURNED))
    result = shop.session("Analyst").ask("@Analyst how many?")
    assert [event["reply"] for event in shop.events() if event["type"] == "ModelCalled"] == RIVALS
    assert rows(result) == [[3]] and Transcript(result.session).replay().matches
    assert server.requests[1]["messages"][-1]["content"].strip().endswith(SECOND_ATTEMPT)  # the server goes by it

    lines = shop.transcript().read_text().splitlines(keepends=True)
    first_call = next(number for number, line in enumerate(lines) if '"ModelCalled"' in line)
    shop.close()
    shop.transcript().write_text("".join(lines[: first_call + 1]))
    server.say(*RIVALS[1:])
    with Session.open(result.session) as again:
        assert again.resume().readings == result.readings


def test_a_scripts_replies_go_to_the_attempts_in_order(shop):
    with Session(model=ScriptedModel(RIVALS)) as session:
        result = session.ask("@Analyst how many?")
    assert [rows(each) for each in (result, *result.readings)] == [[[3]], [[2]], [[1]]]
