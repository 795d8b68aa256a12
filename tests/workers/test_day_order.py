"""Dates whose day and month cannot be told apart: the user learns why, and how to settle it."""

from support.model_server import sql

BILLS = "paid,amount\n01/02/2026,10\n03/01/2026,20\n02/03/2026,40\n"


def test_an_open_order_is_explained_or_offered_and_a_pick_settles_it(home, server):
    (home.workspace / "bills.csv").write_text(BILLS)
    session = home.session("Analyst")

    def in_january(month):
        server.default = sql(f"SELECT sum(amount) FROM bills WHERE {month} = 1")
        return session.ask("@Analyst how much was paid in January?")

    failed = in_january("month(paid)")
    assert failed.stop == "TaskFailure" and "Binder" not in failed.message
    assert "cannot be told apart" in failed.message and "dayfirst: true" in failed.message

    cut = in_january("substr(paid, 4, 2)::int")
    assert (cut.check, cut.readings) == ("disputed", ()) and "dayfirst: true" in cut.warnings[-1]

    for parsed, expected in [
        ("try_strptime(paid, '%d/%m/%Y')", [20, 10, 20]),
        ("strptime(paid, '%m/%d/%Y')", [10, 20, 10]),
    ]:
        guessed = in_january(f"month({parsed})")
        assert guessed.check == "disputed"
        assert [each.tables[-1]["rows"][0][0] for each in (guessed, *guessed.readings)] == expected

    picked = session.pick(1)
    assert (picked.tables[-1]["rows"], picked.check, picked.warnings) == ([[20]], "confirmed", ())
    assert "dayfirst: true" in (home.workspace / "ORCHESTRATOR.yaml").read_text()
    assert in_january("month(paid)").tables[-1]["rows"] == [[20]]
