"""The web page, in Chromium."""

import threading
from pathlib import Path

from playwright.sync_api import expect

from orchestrator import Session, Transcript
from support.browser import ask, look, press
from support.home import until
from support.model_server import plan, sql, step, word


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
    expect(page.locator(".steps > .busy")).to_contain_text("await:go")
    page.get_by_label("Review the plan first").uncheck()
    page.get_by_label("Your message").fill("2024 only")
    page.reload()
    expect(page.locator(".steps > .busy")).to_be_visible()
    press(page, "Steer")
    expect(page.locator(".said").last).to_contain_text("2024 only")
    page.get_by_label("Your message").fill("@Picky next")
    press(page, "Send next")
    expect(page.get_by_text("Waits for the next turn")).to_be_visible()
    look(page, "running")
    Path("go").touch()
    expect(page.locator("article")).to_contain_text(["For 2024.", "NEXT"])
    assert sum(event["type"] == "StepStarted" for event in home.events()) == 2 and not Path("wrong").exists()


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
    expect(page.locator(".steps > .busy")).to_be_visible()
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
