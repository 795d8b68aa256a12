"""The sql worker, with a real DuckDB in the sandbox."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator import Session, Transcript
from support.home import with_shop
from support.model_server import plan, python, sql, step, text_of, word

TOTAL = "SELECT sum(amount) AS total FROM orders"
BY_STATUS = "SELECT status, sum(amount) AS total FROM orders GROUP BY status ORDER BY status"
MULTIPLIED = "SELECT sum(amount) FROM orders JOIN parcels ON orders.order_id = parcels.order_id"


def ask(home, *replies, **options):
    home.server.say(*replies)
    return home.session(workers={"Analyst": {"type": "sql", **options}}).ask("@Analyst go")


@pytest.fixture(scope="module")
def insist(shared_home):
    """Asks a model that always writes this query, in one session for the whole module."""
    session = with_shop(shared_home).shared_session("Analyst")

    def insist(query):
        shared_home.server.requests.clear()
        shared_home.server.default = sql(query)
        return session.ask("@Analyst go")

    return insist


def test_two_attempts_that_agree_confirm_a_join_across_files(shop, server):
    first = "SELECT sum(amount) FROM orders JOIN products USING (sku) WHERE \"Product name\" = 'Fern' AND km > 0"
    result = ask(shop, sql(first), sql("SELECT round(sum(amount), 2) AS n FROM orders WHERE sku = 'A-1'"))
    assert (result.message, result.check, result.usage.calls) == ("Total amount: 125.50", "confirmed", 2)
    assert result.to_dict()["tables"] == [{"columns": ["sum(amount)"], "rows": [[125.5]], "total_rows": 1}]
    [how] = result.how
    for fact in ("total of amount", "2 of the 3 rows of orders.csv", "Sheet1 in products.xlsx on sku"):
        assert fact in how
    assert "Product name is Fern" in how and "km is above 0" in how
    assert text_of(server.requests[0]) != text_of(server.requests[1]) and "orders.sku = products.sku" in server.last
    assert Transcript(result.session).replay().matches


def test_attempts_that_differ_are_disputed_with_what_sets_them_apart(shop):
    counts = (f"SELECT count(*) FROM orders {where}" for where in ("", "WHERE km > 1", "WHERE status = 'returned'"))
    result = ask(shop, *map(sql, counts))
    assert (result.message, result.check) == ("Number of orders: 3", "disputed")
    first, second = result.readings
    assert first.tables[0]["rows"] == [[2]] and "km is above 1" in first.how[0] and "1 row with no km" in first.how[0]
    assert second.tables[0]["rows"] == [[1]] and "status is returned" in second.how[0]


def test_a_third_attempt_settles_it_and_one_attempt_checks_nothing(shop):
    assert ask(shop, sql("SELECT 1"), sql(TOTAL), sql(TOTAL)).message == "Total: 175.50"
    assert ask(shop, sql(TOTAL), attempts=1).check == "unchecked"


def test_columns_must_agree_row_by_row(shop):
    pairs = ("SELECT * FROM (VALUES ('a', 1), ('b', 2))", "SELECT * FROM (VALUES ('a', 2), ('b', 1))")
    assert ask(shop, *map(sql, pairs), attempts=2).check == "disputed"


@pytest.mark.parametrize(
    ("query", "told"),
    [
        (MULTIPLIED, "repeats rows of orders: 2 become 3"),
        ("SELECT count(*) FROM orders, products", "joined on no key"),
        ("SELECT count(*) FROM orders JOIN parcels ON km = kg", "The keys: parcels.order_id = orders.order_id"),
        (
            "SELECT count(*) FROM orders WHERE status = 'Returned'",
            "never holds 'Returned'. Its nearest values: 'returned'",
        ),
        ("SELECT count(*) FROM orders WHERE sku IN ('Rose')", "products.Product name has 'Rose'"),
        ("SELECT count(*) FROM orders WHERE order_id NOT IN (SELECT order_id FROM parcels)", "NOT IN over a gap"),
        (
            "SELECT count(*) FROM orders WHERE length(status) IN (8, 7)",
            "length(status) never holds 7. Its nearest values: 8, 9",
        ),
        ("SELECT count(*) FROM products JOIN orders USING (sku) WHERE order_id IS NULL", "LEFT JOIN keeps them"),
        ("SELECT sku FROM orders WHERE amount > 999", "No row matches"),
        ("SELECT avg(km) FROM orders WHERE status = 'returned'", "The result is null"),
        ("SELECT sku, stock AS n FROM products ORDER BY n DESC LIMIT 1", "a tie between"),
        ("SELECT sum(amount) / 0 FROM orders", "division by zero"),
    ],
)
def test_a_finding_goes_back_with_the_facts_and_if_it_stands_is_disputed(shared_home, insist, query, told):
    result = insist(query)
    assert told in shared_home.server.requests[2]["messages"][-1]["content"]
    assert result.check == "disputed" and any(told in warning for warning in result.warnings)
    assert json.dumps(result.to_dict(), allow_nan=False)


def test_where_the_top_row_and_the_top_total_differ_only_the_user_is_told(insist):
    result = insist("SELECT sku, min(amount) AS n FROM orders GROUP BY 1 ORDER BY n LIMIT 1")
    assert (result.message, result.check, result.usage.calls) == ("SKU: A-1 (Fern)\nN: 25.50", "disputed", 2)
    assert "of A-1" in result.warnings[0] and "sum(amount) gives B-2" in result.warnings[0]


@pytest.mark.parametrize("measure", ["max(amount)", "max(status)"])
def test_a_top_row_stands_where_no_total_points_elsewhere(insist, measure):
    assert insist(f"SELECT sku FROM orders GROUP BY sku ORDER BY {measure} DESC LIMIT 1").check == "confirmed"


def test_a_finding_that_was_mended_leaves_no_warning(shop):
    result = ask(shop, sql(MULTIPLIED), sql(TOTAL), sql(TOTAL))
    assert (result.message, result.check) == ("Total: 175.50", "confirmed") and "repeats" not in str(result.warnings)


def test_bad_queries_never_run_and_each_is_told_why(shop, server):
    Path("../secret.csv").write_text("a\nhidden\n")
    session = shop.session(workers={"Analyst": {"type": "sql", "attempts": 1}}, limits={"attempts": 1})
    cases = {
        "DROP TABLE orders": "Only one SELECT",
        "SELECT 1; SELECT 2": "Only one SELECT",
        "COPY orders TO 'out.csv'": "Only one SELECT",
        "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone": "Only one SELECT",
        "SELECT * FROM read_csv('../secret.csv')": "not allowed",
        "SELECT * FROM '../secret.csv'": "There is no table",
        "SELECT * FROM orders WHERE (": "not valid SQL",
        "SELECT * FROM ordrs": "The nearest: orders",
        "SELECT customer FROM orders": "No table has a column customer",
        "SELECT o.stock FROM orders o": "stock is a column of products, not of orders",
    }
    for query, told in cases.items():
        server.say(sql(query))
        result = session.ask("@Analyst go")
        assert result.stop != "Completed" and told in result.message, query


def test_duckdb_itself_opens_no_file(shop, server):
    server.say(python("""print(sql("SELECT * FROM read_csv('orders.csv')"))"""))
    result = shop.session("Coder", limits={"attempts": 1}).ask("@Coder go")
    assert result.stop == "TaskFailure" and "disabled" in result.message


def test_values_are_those_of_read_table_and_keep_every_digit(shop):
    query = """SELECT sum(kg), avg(kg), 12345678901234.57, 9007199254740993, 0.12345678901234567891, DATE '2025-01-31',
        TIMESTAMP '2025-01-03' - TIMESTAMP '2025-01-01' FROM parcels"""
    result = ask(shop, sql(query), attempts=1)
    row = [19, 9.5, 12345678901234.57, 9007199254740993, "0.12345678901234567891", "2025-01-31", "2 days"]
    assert result.tables[0]["rows"] == [row] and all(f": {cell}" in result.message.replace(",", "") for cell in row)
    assert "Left out 2 rows with no kg." in ask(shop, sql("SELECT sum(kg), avg(kg) FROM parcels"), attempts=1).how[0]


def test_grouping_by_a_key_may_list_the_tables_other_columns(shop):
    query = 'SELECT "Product name", count(*) FROM orders o JOIN products p ON o.sku = p.sku GROUP BY o.sku ORDER BY 1'
    assert ask(shop, sql(query), attempts=1).tables[0]["rows"] == [["Fern", 2], ["Rose", 1]]


def test_what_the_data_lacks_is_said_and_nothing_builds_on_it(shop, server):
    result = ask(shop, "Missing: customers", "Missing: who ordered")
    assert (result.stop, result.message) == ("AdditionalInformation", "The tables hold nothing on customers.")
    server.say(plan(step(1, "Best customer", "Analyst"), step(2, "Thank them", "Writer", after=[1])))
    server.say("Missing: customers", "Missing: customers", word("No customers.", "AdditionalInformation"))
    assert shop.session("Analyst", "Writer").ask("go").plan[1].status == "pending"


def test_a_draft_before_the_end_of_thinking_does_not_run(shop):
    assert ask(shop, f"{sql('SELECT 1')}\n</think>\n{sql(TOTAL)}", attempts=1).message == "Total: 175.50"


def test_a_long_result_says_how_much_is_not_shown(shop):
    result = ask(shop, sql("SELECT * FROM range(2500)"), attempts=1)
    assert (len(result.tables[0]["rows"]), result.tables[0]["total_rows"]) == (1000, 2500)
    assert "2,400 more" in result.message.splitlines()[-1] and "2,500" in result.message.splitlines()[-1]


def test_a_slow_query_is_stopped(shop):
    slow = sql("SELECT sum(a.range * b.range) FROM range(9999999) a, range(9999999) b")
    result = ask(shop, slow, slow, timeout=1)
    assert result.stop == "TaskFailure" and "timed out after 1 s" in result.message


def test_the_last_of_many_tables_is_shown_with_word_of_the_rest(home, server):
    for number in range(120):
        Path(f"ledger_{number}.csv").write_text(",".join(f"figure_{n}" for n in range(8)) + "\n" + "1," * 7 + "1\n")
    Path("zoo.csv").write_text("animal,legs\nemu,2\n")
    home.cli("data")  # a turn reads only as many files as it has time for
    server.say(sql("SELECT legs FROM zoo"))
    result = home.session(workers={"Analyst": {"type": "sql", "attempts": 1}}).ask("@Analyst legs per animal?")
    assert result.message == "Legs: 2" and "zoo(animal" in server.last and "more tables" in server.last


def test_a_large_file_is_parsed_once_until_it_changes(home, tmp_path, monkeypatch):
    def total():
        return ask(home, sql("SELECT sum(n) AS n FROM big"), attempts=1).message

    monkeypatch.setenv("ORCHESTRATOR_CACHE", str(tmp_path / "cache"))
    Path("big.csv").write_text("n,word\n" + "1,abcdefgh\n" * 300_000)
    assert total() == "N: 300,000"
    (kept,) = tmp_path.glob("cache/workspaces/*/*/*.parquet")
    made = kept.stat().st_mtime_ns
    assert total() == "N: 300,000" and kept.stat().st_mtime_ns == made
    Path("big.csv").write_text("n,word\n" + "2,abcdefgh\n" * 300_000)
    assert total() == "N: 600,000" and not kept.exists()
    before = Path("big.csv").stat()
    Path("big.csv").write_text("n,word\n" + "3,abcdefgh\n" * 300_000)
    os.utime("big.csv", ns=(before.st_atime_ns, before.st_mtime_ns))  # as `cp -p` leaves it
    assert total() == "N: 900,000"


def test_a_follow_up_is_shown_the_last_query(shop, server):
    server.default = sql(TOTAL)
    session = shop.session("Analyst")
    session.ask("@Analyst total?")
    session.ask("@Analyst only the returned")
    assert [message["content"] for message in server.requests[-1]["messages"]][-2] == sql(TOTAL)


def test_earlier_queries_are_forgotten_in_blocks_so_that_most_prompts_extend_the_last(shop, server):
    server.default = sql(TOTAL)
    session, recalled = shop.session("Analyst"), []
    for number in range(8):
        session.ask(f"@Analyst question {number}")
        recalled.append(text_of(server.requests[-1]).count(TOTAL))
    assert recalled == [0, 1, 2, 3, 4, 5, 2, 3]


def test_later_steps_fork_over_the_rows(shop, server):
    server.say(plan(step(1, "statuses", "Analyst"), step(2, "{item}", "Echo", for_each=1)))
    server.say(*[sql("SELECT DISTINCT status FROM orders ORDER BY 1")] * 2, word("ok"))
    result = shop.session("Analyst", "Echo").ask("go")
    assert [child.item for child in result.plan[1].children] == [
        "delivered",
        "returned",
    ] and result.check == "unchecked"


@pytest.fixture
def charted(shop, server):
    server.say(plan(step(1, "totals", "Analyst"), step(2, "use them", after=[1])), sql(BY_STATUS), sql(BY_STATUS))
    server.say(python("print(result1.total.max(), len(sql('FROM products')))"), word("ok"))
    session = shop.session("Analyst", "Coder")
    result = session.ask("go")
    session.close()
    assert result.plan[1].result == "125.5 3" and "result1 is a DataFrame" in text_of(server.requests[3])
    return result


def test_rerun_and_the_exported_script_use_todays_files(shop, charted):
    with open("orders.csv", "a") as orders:
        orders.write("7004;C-3;returned;900,0;1\n")
    with Session.rerun(charted.session) as again:
        result = again.resume()
    assert result.plan[1].result == "950.0 3" and "old one" not in str(result.warnings) and result.how
    transcript = Transcript(charted.session)
    Path("../script.py").write_text(transcript.export("py"))
    assert "950.0 3" in subprocess.check_output([sys.executable, "../script.py"], text=True)
    assert all("GROUP BY status" in transcript.export(form) for form in ("md", "html", "ipynb"))


def test_a_fork_keeps_the_result_for_the_next_turn(shop, server, charted):
    server.say(python("print(list(result1.status))"))
    with Session.open(Transcript(charted.session).fork().id) as copy:
        assert copy.ask("@Coder list that").message == "['delivered', 'returned']"


def test_a_figure_that_the_planner_made_up_is_not_confirmed(shop, server):
    session = shop.session("Analyst")
    for said, check in (("It is 175.5.", "confirmed"), ("It is 186.", "unchecked")):
        server.say(plan(step(1, "total", "Analyst")), sql(TOTAL), sql(TOTAL), word(said))
        assert session.ask("go").check == check


def test_the_chat_shows_the_mark_and_keeps_the_query_a_command_away(shop, server):
    server.default = sql(TOTAL)
    done = shop.cli("--team", shop.team("Analyst"), input="@Analyst go\n")
    assert (
        done.stdout == "Total: 175.50\n" and "confirmed Took the total" in done.stderr and "SELECT" not in done.stderr
    )
    assert "SELECT" in shop.cli("--session", "last", input="/query\n").stderr


def test_what_is_remembered_reaches_every_role(shop, server):
    for _ in range(2):
        assert shop.cli("remember", "revenue leaves out\nreturned orders").returncode == 0
    assert Path("ORCHESTRATOR.md").read_text() == "- revenue leaves out returned orders\n"
    server.say(plan(step(1, "total", "Analyst"), step(2, "tell", "Writer", after=[1])), sql(TOTAL), sql(TOTAL))
    server.say("Fine.", word("ok"))
    result = shop.session("Analyst", "Writer").ask("go")
    assert all(text_of(request).count("leaves out returned orders") == 1 for request in server.requests)
    os.remove("ORCHESTRATOR.md")
    assert Transcript(result.session).replay().matches


def test_notes_that_are_too_long_or_lead_elsewhere_are_not_used(shop, server):
    assert "4,000 characters" in shop.cli("remember", "x" * 5000).stderr and not Path("ORCHESTRATOR.md").exists()
    (shop.root / "private").write_text("hidden words")
    os.symlink(shop.root / "private", "ORCHESTRATOR.md")
    assert ask(shop, sql(TOTAL), attempts=1).tables and "hidden words" not in server.last


@pytest.mark.parametrize(
    "query", ["SELECT min(stock) AS n FROM products", "SELECT stock AS n FROM products ORDER BY 1 LIMIT 1"]
)
def test_a_lone_extreme_comes_with_the_row_that_holds_it(shop, query):
    assert ask(shop, sql(query), attempts=1).message == "N: 1 (C-3, Ivy)"


def test_a_code_comes_with_the_name_that_it_stands_for(shop):
    query = "SELECT sku, count(*) FROM orders GROUP BY sku ORDER BY 2 DESC LIMIT 1"
    assert ask(shop, sql(query), attempts=1).message == "SKU: A-1 (Fern)\nNumber of orders: 2"


def test_a_column_that_is_nowhere_counts_against_a_stand_in(shop):
    stand_in, invented = sql("SELECT min(status) FROM orders"), sql("SELECT customer FROM orders")
    result = ask(shop, stand_in, invented, invented, stand_in)
    assert result.check == "disputed" and "No table has a column customer" in result.warnings[-1]
    result = ask(shop, stand_in, invented, invented, sql("SELECT min(sku) FROM orders"))
    assert result.stop == "AdditionalInformation" and "No table has a column customer" in result.message


def test_a_key_that_both_tables_have_needs_no_table_name(shop):
    query = "SELECT sku, stock FROM orders JOIN products ON orders.sku = products.sku WHERE amount = 50"
    assert ask(shop, sql(query), attempts=1).tables[0]["rows"] == [["B-2", 4]]


def test_a_heading_with_a_line_break_is_shown_and_found_on_one_line(home, server):
    (home.workspace / "pipes.csv").write_text('name,"Inner\ndiameter"\na,3\nb,4\n')
    result = ask(
        home, sql('SELECT sum("Inner diameter") AS n FROM pipes'), sql("SELECT sum(inner_diameter) FROM pipes")
    )
    assert (result.message, result.check) == ("N: 7", "confirmed") and '"Inner diameter" int' in server.last


def test_a_stored_value_inside_a_longer_one_is_not_offered(home, server):
    (home.workspace / "shops.csv").write_text("town,state\nYork,Maine\nTroy,New York\n")
    server.default = sql("SELECT 1")
    home.session("Analyst").ask("@Analyst shops in New York?")
    assert "Stored: shops.state = 'New York'\n" in server.last


def test_a_word_is_not_taken_for_a_code_in_capitals(home, server):
    (home.workspace / "shops.csv").write_text("town,country\nDubai,ARE\nLyon,FRA\n")
    server.default = sql("SELECT 1")
    home.session("Analyst").ask("@Analyst how many shops are in FRA?")
    assert "Stored: shops.country = 'FRA'\n" in server.last and "= 'ARE'" not in server.last


def ask_small(home, *queries):
    home.server.say(*map(sql, queries))
    return home.session("Analyst", model={"profile": "compact"}).ask("@Analyst go")


def test_a_small_models_join_that_only_filters_runs_as_written_or_goes_back(shop, server):
    unsent = "SELECT sum(amount) FROM orders ANTI JOIN parcels ON orders.order_id = parcels.order_id"
    result = ask_small(shop, unsent, unsent)
    assert (result.message, result.check) == ("Total amount: 25.50", "confirmed") and unsent in result.how[0]
    assert Transcript("last").replay().matches
    server.default = sql("SELECT sum(kg) FROM orders JOIN parcels ON orders.status = parcels.id")
    assert "is no known key" in ask_small(shop).message


def test_listing_every_value_does_not_mend_a_filter_on_an_absent_one(shop):
    counting = "SELECT count(*) FROM orders WHERE status IN ({})".format
    result = ask_small(shop, *[counting("'lost'")] * 2, *[counting("'delivered', 'returned'")] * 2)
    assert result.stop == "AdditionalInformation" and "never holds 'lost'" in result.message


def test_one_result_among_attempts_that_did_not_run_is_disputed(shop, server):
    server.default = sql("SELECT amount + status FROM orders")
    assert ask(shop, sql(TOTAL)).check == "disputed"


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT task_code FROM tasks WHERE code NOT IN (SELECT task_code FROM jobs)", [["T3"]]),
        ("SELECT sum(hours) FROM jobs WHERE task_code = 'T2'", [[4]]),
    ],
)
def test_a_small_models_slips_with_a_key_are_repaired(home, query, rows):
    (home.workspace / "tasks.csv").write_text("code,task\nT1,Paint\nT2,Sand\nT3,Wax\n")
    (home.workspace / "jobs.csv").write_text("task_code,hours\nT1,2\nT1,3\nT2,4\n")
    result = ask_small(home, query, query)
    assert (result.tables[0]["rows"], result.check) == (rows, "confirmed")


def test_a_month_is_explained_in_words(home):
    (home.workspace / "days.csv").write_text("day,n\n2024-01-02,1\n2024-02-03,2\n")
    query = sql("SELECT strftime(day, '%Y-%m') AS month, sum(n) FROM days GROUP BY month")
    assert "for each month of day" in ask(home, query, query).how[0]


@pytest.mark.parametrize(
    ("column", "stop"), [("order_amount", "Completed"), ("refund_amount", "AdditionalInformation")]
)
def test_a_small_model_may_prefix_a_column_only_with_its_tables_name(shop, server, column, stop):
    server.default = sql(f"SELECT sum({column}) AS total FROM orders")
    result = ask_small(shop)
    assert result.stop == stop and (result.message == "Total: 175.50") == (stop == "Completed")
