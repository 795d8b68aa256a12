"""What a session has made stays available to SQL and Python."""

import subprocess
import sys

import pytest

from orchestrator import Session, Transcript
from orchestrator.errors import UsageError
from support.model_server import plan, python, sql, step, text_of, word

WORKERS = {"Analyst": {"type": "sql", "attempts": 1}, "Coder": {"type": "code"}, "Charter": {"type": "chart"}}
BY_REGION = "SELECT region, sum(amount) AS total FROM sales GROUP BY 1 ORDER BY 1"
WRITE = "pd.DataFrame({'region': ['north', 'south'], 'fee': [1, 2]}).to_csv('contracts.csv', index=False)"


def say(session, server, message, *replies):
    server.say(*replies)
    result = session.ask(message)
    assert result.stop == "Completed", result.message
    return result


def test_a_written_file_can_be_queried_at_once_later_and_in_a_fork(home, server):
    session = home.session(workers=WORKERS)
    code = f"{WRITE}\npd.DataFrame({{'amount': [7]}}).to_excel('sales.xlsx', index=False)"
    steps = plan(step(1, "Write them"), step(2, "Net", "Analyst", after=[1]))
    net = sql("SELECT sum(amount - fee) AS net FROM sales JOIN contracts USING (region)")
    result = say(session, server, "go", steps, python(code), net, word("39"))
    assert result.tables[-1]["rows"] == [[39]] and "contracts.csv" in result.how[0]
    assert "contracts(region" in text_of(server.requests[2]) and "sales_xlsx(" in text_of(server.requests[2])

    say(session, server, "Hello", word("Hello."))
    assert "contracts.csv, 2 rows" in server.last and "turn1_result2 (1 row of net)" in server.last
    say(session, server, "@Coder more", python(WRITE.replace("[1, 2]", "[5, 6]")))
    fees = "SELECT sum(fee) AS fees FROM contracts"
    assert say(session, server, "@Analyst fees", sql(fees)).message == "Fees: 11"
    with pytest.raises(UsageError, match=r"contracts\.csv"):
        session.ask("/keep")
    assert "11" in say(session, server, "@Coder fees", python(f"print(sql({fees!r}))")).message

    say(session, server, "@Analyst regions", sql(BY_REGION))
    say(session, server, "@Charter save it", '{"kind": "file", "name": "saved.csv"}')
    for turn, query, message in ((2, fees, "Fees: 3"), (7, "SELECT sum(total) AS n FROM saved", "42")):
        with Session.open(Transcript(result.session).fork(turn).id) as fork:
            assert message in say(fork, server, "@Analyst go", sql(query)).message

    server.say(*[sql(fees)] * 3)
    assert "no table contracts" in home.session(workers=WORKERS).ask("@Analyst fees").message


def test_each_result_keeps_its_name_through_a_resume_a_rerun_and_exports(home, server):
    session = home.session("Writer", workers=WORKERS)
    id = say(session, server, "@Analyst By region", sql(BY_REGION)).session
    say(session, server, "@Coder A list", python("[read_table('sales.csv').region.max(), 'west']"))
    say(session, server, "@Coder Rates", python("read_table('sales.csv')[['region']].assign(rate=[2, None])"))
    say(session, server, "@Writer A motto", "Onward")
    session.close()

    with Session.open(id) as session:
        query = "SELECT total, text FROM turn1_result1 JOIN turn2_result1 ON region = item, turn4_result1"
        result = say(session, server, "@Analyst Listed", sql(query))
        assert result.tables[0]["rows"] == [[32, "Onward"]] and "turn2_result1 (a list of 2)" in server.last
        code = (
            "both = sql('SELECT sum(total * rate) FROM turn1_result1 JOIN turn3_result1 USING (region)')\n"
            "print('got', both.iloc[0, 0], int(turn1_result1.total.sum()), turn2_result1[1], len(result1))"
        )
        assert say(session, server, "@Coder All", python(code)).message.strip() == "got 20.0 42 west 1"
        chart = '{"kind": "bar", "x": "region", "y": ["total"], "title": "Totals"}'
        assert say(session, server, "@Charter Draw turn1_result1", chart).artifacts
        say(session, server, "@Writer Translate turn4_result1", "Vorwärts")
        assert "Its result: Onward" in server.last

        (home.workspace / "sales.csv").write_text("region,amount\nnorth,1\nsouth,2\n")
        stale = say(session, server, "@Analyst Sum", sql("SELECT sum(total) FROM turn1_result1"))
        assert stale.check == "disputed" and "before sales.csv changed" in stale.warnings[0]

    assert Transcript(id).replay().matches
    assert Transcript(id).rerun()[-1].tables[0]["rows"] == [[3]]
    Transcript(id).save(home.root / "again.py")
    script = subprocess.run([sys.executable, home.root / "again.py"], capture_output=True, text=True)
    assert "got 2.0 3 west 1" in script.stdout and not script.returncode, script.stderr
    Transcript(id).save(home.root / "again.yaml")
    server.default = "Onward"
    assert (
        "got 2.0 3 west 1"
        in home.cli("run", "--plan", home.root / "again.yaml", "--team", home.root / "team.yaml").stdout
    )


def test_a_small_model_is_shown_only_what_its_step_names(home, server):
    session = home.session(workers=WORKERS, model={"profile": "compact"})
    total = "SELECT sum(amount) FROM sales"
    say(session, server, "@Analyst Total", total)
    before = server.requests[-1]["messages"][0]
    say(session, server, "@Coder Write", python(WRITE))
    assert "turn1" not in text_of(server.requests[-1])
    say(session, server, "@Analyst Total again", total)
    assert server.requests[-1]["messages"][0] == before
    assert not any(word in text_of(server.requests[-1]) for word in ("contracts", "turn1", "turn2"))
    assert "3" in say(session, server, "@Analyst Total fee in contracts", "SELECT sum(fee) FROM contracts").message
    assert "fee" in text_of(server.requests[-1]).partition("Total again")[0]
