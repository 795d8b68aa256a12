"""The web page, in Chromium."""

import threading
from pathlib import Path

from playwright.sync_api import expect

from orchestrator import Session, Transcript
from support.browser import ask, look, press
from support.home import until
from support.model_server import plan, python, sql, step, word


def test_from_the_catalogue_to_a_sorted_table_a_chart_and_a_report(serve, server, page):
    served = serve("Analyst", "Coder")
    page.goto(served.address)
    page.get_by_role("button", name="sales 2 rows").click()
    expect(page.get_by_role("dialog")).to_contain_text("south")
    look(page, "preview")
    page.keyboard.press("Escape")
    assert "token" not in page.url

    query = sql("SELECT region, amount FROM sales")
    server.say(
        plan(step(1, "List", "Analyst"), step(2, "Chart", after=[1])), query, query, python("result1.plot.bar()")
    )
    server.say(word("**South** <img src=x onerror=alert(1)> ![p](http://127.0.0.2/p.png)"))
    page.get_by_role("button", name="How many rows does sales have for each region?").click()
    expect(page.locator("article strong")).to_have_text("South")
    assert page.locator("article img").count() == 1 and "onerror" in page.locator(".prose").inner_text()
    press(page, "Amount"), press(page, "Amount ↑")
    assert page.locator("article td").all_inner_texts() == ["south", "32", "north", "10"]
    page.locator("g.done").first.press("Enter")
    expect(page.locator(".step[open]")).to_contain_text("north")
    page.get_by_text("Query and code").click()
    expect(page.locator("pre.code").first).to_contain_text("SELECT region")
    look(page, "answer")
    for name, start in (("CSV", "\ufeffregion,amount"), ("Export report", "<!doctype")):
        with page.expect_download() as download:
            page.get_by_role("link", name=name, exact=True).click()
        assert Path(download.value.path()).read_text().strip().startswith(start)

    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    look(page, "phone")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Data and sessions").click()
    expect(page.get_by_role("link", name="New chat")).to_be_visible()


def test_the_first_result_is_shown_while_it_is_checked(serve, server, page):
    query, seen = sql("SELECT region, amount FROM sales"), threading.Event()
    server.say(query, lambda _: seen.wait(60) and query)
    page.goto(serve("Analyst").address)
    ask(page, "@Analyst amounts")
    expect(page.locator(".first-result")).to_contain_text("south")
    look(page, "first-result")
    seen.set()
    expect(page.locator("article")).to_contain_text("Confirmed")
    expect(page.locator(".first-result")).to_have_count(0)


def test_a_plan_is_reviewed_and_steered_and_a_reload_runs_nothing_twice(serve, server, page, home):
    server.say(plan(step(1, "touch:wrong", "Files"), step(2, "all years", "Echo", after=[1])), word("For 2024."))
    page.goto(serve("Files", "Echo", "Picky").address)
    page.get_by_label("Review the plan first").check()
    ask(page, "go")
    press(page, "YAML")
    page.get_by_label("The plan as YAML").fill("- {id: 1, task: a, send_to: Nobody}")
    press(page, "Run the plan")
    expect(page.locator("#plan-problem")).to_contain_text("exactly one of")
    press(page, "Discard my edits")
    expect(page.get_by_label("Task of step 1")).to_be_editable()
    page.get_by_label("Task of step 1").fill("await:go")
    look(page, "review")
    press(page, "Run the plan")
    expect(page.locator("g.running")).to_contain_text("await:go")
    page.get_by_label("Review the plan first").uncheck()
    page.get_by_label("Your message").fill("2024 only")
    page.reload()
    expect(page.locator("g.running")).to_be_visible()
    press(page, "Steer")
    expect(page.get_by_text("To the Planner: 2024 only")).to_be_visible()
    page.get_by_label("Your message").fill("@Picky next")
    press(page, "Send next")
    expect(page.get_by_text("Waits for the next turn")).to_be_visible()
    look(page, "running")
    Path("go").touch()
    expect(page.locator("article")).to_contain_text(["For 2024.", "NEXT"])
    assert sum(event["type"] == "StepStarted" for event in home.events()) == 2 and not Path("wrong").exists()


def test_approval_undo_fork_and_rerun(serve, server, page, home):
    server.say(python("import os\nos.remove('sales.csv')\nprint('gone')"))
    page.goto(serve("Picky", workers={"Filer": {"type": "code", "writable": ["{workspace}"]}}).address)
    ask(page, "@Filer tidy")
    expect(page.get_by_role("alert").filter(has_text="Filer asks")).to_contain_text("os.remove")
    look(page, "approval")
    press(page, "Approve")
    expect(page.locator("article")).to_contain_text("sales.csv deleted")
    press(page, "Undo changes to files")
    expect(page.get_by_role("status")).to_have_text("Restored sales.csv.")

    page.get_by_role("link", name="New chat").click()
    ask(page, "@Picky one")
    expect(page.locator("article")).to_contain_text("ONE")
    for count, name in enumerate(("Fork", "Rerun"), 3):
        press(page, name)
        expect(page.locator("#sessions a")).to_have_count(count)
        expect(page.locator("article")).to_contain_text("ONE")
    ask(page, "@Picky two")
    expect(page.locator("article")).to_contain_text(["ONE", "TWO"])


def test_the_page_says_when_the_server_is_gone_or_the_session_is_elsewhere(serve, server, page):
    server.say(plan(step(1, "touch:x await:never", "Files")), word("Resumed."))
    served = serve("Files")
    page.goto(served.address)
    ask(page, "go")
    until(Path("x").exists)
    served.process.kill()
    expect(page.locator("#offline")).to_contain_text("cannot be reached")
    look(page, "offline")
    with Session.open("last"):
        serve("Files", port=served.port)
        expect(page.get_by_text("open in another program")).to_be_visible()
        expect(page.locator("#offline")).to_be_hidden()
    press(page, "Resume this turn")
    expect(page.locator("article")).to_contain_text("Resumed.")

    ask(page, "@Files await:never")
    expect(page.locator("g.running")).to_be_visible()
    press(page, "Stop")
    expect(page.locator("article").last).to_contain_text("Stopped")
    assert Transcript("last").replay().matches


def test_the_page_asks_for_the_token(serve, page):
    served = serve("Echo")
    token = served.headers["authorization"].split()[1]
    page.goto(served.url)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not the server's token")
    for _ in range(2):  # the second time, the cookie is left but the token is gone
        page.get_by_label("Token").fill(token)
        page.wait_for_load_state()  # after a redirect, the form is there before its script
        page.keyboard.press("Enter")
        expect(page.locator("#catalogue")).to_contain_text("sales")
        assert "token" not in page.url
        page.evaluate("localStorage.clear()")
        page.reload()


def test_a_button_picks_a_reading_of_the_last_answer(serve, server, page):
    server.say(*(sql(f"SELECT {measure}(amount) AS n FROM sales") for measure in ("sum", "max", "min")))
    page.goto(serve("Analyst").address)
    ask(page, "@Analyst how much?")
    expect(page.locator(".readings li")).to_have_count(2)
    look(page, "readings")
    press(page, "Pick reading 2")
    expect(page.locator("article").last.locator(".mark")).to_have_text("Confirmed")
    expect(page.locator("article").last.locator(".output")).to_contain_text(": 10")

    server.default = sql("SELECT count(*) FROM sales")
    ask(page, "@Analyst how many?")
    expect(page.locator("article")).to_have_count(3)
    expect(page.get_by_role("button", name="Pick reading")).to_have_count(0)
