"""Whole jobs from an analyst's day, with a capable model's replies played through the loopback server."""

import json

import docx
import pandas as pd

from orchestrator import Transcript
from support.model_server import plan, python, sql, step, text_of, word

WORKERS = {"Charter": {"type": "chart"}}
TEAM = ("Analyst", "Reader", "Coder", "Writer")
HEADER = "order_id,placed,region,product,revenue,cost,status\n"
ORDERS = {
    "2026-09": "901,2026-09-03,North,Desk,1000,600,paid\n902,2026-09-17,South,Lamp,1000,600,paid\n",
    "2026-10": "1001,2026-10-05,North,Desk,1200,720,paid\n1002,2026-10-21,South,Lamp,800,480,paid\n",
    "2026-11": "1101,2026-11-04,North,Desk,1500,1050,paid\n1102,2026-11-19,South,Lamp,500,300,paid\n"
    "1103,2026-11-20,South,Lamp,900,100,test\n",
}
NET = """WITH refunded AS (SELECT order_id, sum(amount) AS amount FROM refunds GROUP BY 1),
net AS (SELECT strftime(placed, '%Y-%m') AS month, product, revenue, cost, coalesce(amount, 0) AS refunded
  FROM orders LEFT JOIN refunded USING (order_id) WHERE status = 'paid')
"""


def with_orders(home):
    (home.workspace / "sales.csv").unlink()
    for month, rows in ORDERS.items():
        (home.workspace / f"orders_{month}.csv").write_text(HEADER + rows)
    refunds = "refund_id,order_id,amount,reason\n1,1101,100,damaged\n2,1101,50,late\n"
    (home.workspace / "refunds.csv").write_text(refunds)
    targets = pd.DataFrame({"period": list(ORDERS), "target_pct": [38, 38, 39]})
    targets.to_excel(home.workspace / "targets.xlsx", index=False)
    return home.session(*TEAM, workers=WORKERS)


def chart(kind, x, y, title):
    return json.dumps({"kind": kind, "x": x, "y": y, "title": title})


def test_why_margin_fell_ends_in_a_word_report_with_two_charts(home, server):
    by_month = NET + (
        "SELECT month, 100 * sum(revenue - cost - refunded) / sum(revenue) AS margin_pct, "
        "max(target_pct) AS target_pct FROM net JOIN targets ON period = month GROUP BY 1 ORDER BY 1"
    )
    by_product = NET + (
        "SELECT product, sum(cost) AS cost, sum(refunded) AS refunded, sum(revenue) AS revenue "
        "FROM net WHERE month = '2026-11' GROUP BY 1 ORDER BY 1"
    )
    look = "```sql look\nSELECT order_id, count(*) AS refunds FROM refunds GROUP BY 1\n```"
    planner = [
        plan(
            step(1, "Margin after refunds by month, with its target, for paid orders", "Analyst"),
            step(2, "Draw margin against target", "Charter", after=[1]),
            step(3, "November's cost, refunds and revenue by product, for paid orders", "Analyst"),
            step(4, "Draw cost and refunds by product", "Charter", after=[3]),
        ),
        word("Margin fell from 40% to 25%, against a target of 39%. Desks cost 1,050, and 150 was refunded on them."),
    ]

    def model(request):
        """Steps run side by side, so it answers by what it is asked."""
        system, asked = request["messages"][0]["content"], text_of(request)
        if "You are the Planner" in system:
            return planner.pop(0)
        if "Task: Draw margin" in asked:
            return chart("line", "month", ["margin_pct", "target_pct"], "Margin against target")
        if "Task: Draw cost" in asked:
            return chart("bar", "product", ["cost", "refunded"], "Cost and refunds in November")
        if asked.rpartition("Question: ")[2].startswith("November's"):
            return sql(by_product)
        return sql(by_month) if "[1101, 2]" in asked or "[1101,2]" in asked else look

    server.default = model
    result = with_orders(home).ask("Why did margin fall in November?")
    assert (result.stop, result.usage.calls, result.warnings) == ("Completed", 10, ())
    assert [["2026-09", 40, 38], ["2026-10", 40, 38], ["2026-11", 25, 39]] in [each["rows"] for each in result.tables]

    assert home.cli("export", result.session, "-o", home.root / "report.docx").returncode == 0
    report = docx.Document(home.root / "report.docx")
    text = "\n".join(paragraph.text for paragraph in report.paragraphs)
    assert len(report.inline_shapes) == 2 and "from 40% to 25%" in text and "count(*)" not in text


def test_a_chat_of_ten_turns_with_corrections(home, server):
    session = with_orders(home)

    def turn(message, *replies, stop="Completed"):
        server.say(*replies)
        result = session.ask(message)
        assert (result.stop, len(server.replies)) == (stop, 0), result.message
        assert stop != "Completed" or not result.warnings
        return result

    def query(message, task, text, answer, check="confirmed"):
        result = turn(message, plan(step(1, task, "Analyst")), sql(text), sql(text), word(answer))
        assert result.check == check
        return result.tables[-1]["rows"]

    by_region = "SELECT region, sum(revenue) AS revenue FROM orders {} GROUP BY 1 ORDER BY 1"
    rows = query("Revenue by region?", "Revenue by region", by_region.format(""), "North 3,700 and South 3,200.")
    assert rows == [["North", 3700], ["South", 3200]]
    paid = by_region.format("WHERE status <> 'test'")
    query("No, leave out the test orders", "Revenue by region, without test orders", paid, "South is 2,300.")
    assert by_region.format("") in text_of(server.requests[-2])
    november = by_region.format("WHERE status <> 'test' AND month(placed) = 11")
    query("And only November", "The same for November alone", november, "North 1,500 and South 500.")

    share = "SELECT region, 100 * n.revenue / a.revenue AS pct FROM turn3_result1 n JOIN turn2_result1 a USING (region)"
    task = "turn3_result1 as a percentage of turn2_result1, by region"
    rows = query("What share of the total is that?", task, f"{share} ORDER BY 1", "North 40.5% and South 21.7%.")
    assert [round(pct, 1) for _, pct in rows] == [40.5, 21.7] and "| Region |" in server.last

    draw = plan(step(1, "Draw turn2_result1", "Charter"))
    drawn = turn("Chart the second one", draw, chart("bar", "region", ["revenue"], "Revenue"), word("Here it is."))
    assert drawn.artifacts and drawn.tables[-1]["rows"] == [["North", 3700], ["South", 2300]]

    look = "```python look\nprint(read_table('refunds.csv').reason.tolist())\n```"
    join = "refunds = read_table('refunds.csv').merge(read_table('orders_*.csv'), on='order_id')\n"
    save = python(join + "refunds[['region', 'reason', 'amount']].to_csv('refunded.csv', index=False)")
    task = "Save refunds.csv, with each order's region from orders_*.csv, as refunded.csv"
    turn("Save the refunds with their regions", plan(step(1, task)), look, save, word("I wrote refunded.csv."))
    assert "'placed'" in text_of(server.requests[-3]) and "python-docx" in text_of(server.requests[-3])

    net = (
        "SELECT region, revenue - coalesce((SELECT sum(amount) FROM refunded r WHERE r.region = t.region), 0) AS net "
        "FROM turn3_result1 t ORDER BY 1"
    )
    task = "turn3_result1 less refunded.csv"  # which unchecked code wrote
    rows = query("Take those off November", task, net, "North 1,350 and South 500.", check="unchecked")
    assert rows == [["North", 1350], ["South", 500]]

    declined = (
        "Cannot: there is no network.",
        word("I cannot fetch rates. Which shall I use?", "AdditionalInformation"),
    )
    turn("In dollars, at today's rate", plan(step(1, "Convert turn7_result1")), *declined, stop="AdditionalInformation")
    convert = python("turn7_result1.assign(dollars=turn7_result1.net * 1.2)")
    turn("Use 1.2", plan(step(1, "Convert turn7_result1 at 1.2")), convert, word("North $1,620 and South $600."))

    write = plan(step(1, "Write Dana a note on turn9_result1", "Writer"))
    note = "Dana, North made $1,620 and South $600."
    result = turn("Now a note for Dana", write, note, word(note))
    assert "1620" in text_of(server.requests[-2]) and len(server.requests) == 36
    assert Transcript(result.session).replay().matches
