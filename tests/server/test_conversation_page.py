"""The conversation on the web page, in Chromium. The tests share one server, and each has its own sessions."""

import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from orchestrator import Session
from support.browser import ask, look, press
from support.home import ROOT, until
from support.model_server import plan, python, sql, step, word

TOO_SMALL = """() => [...document.querySelectorAll("main :is(button, a, summary, label, textarea)")]
  .filter((each) => each.checkVisibility() && each.getBoundingClientRect().height < 43.5)
  .map((each) => each.outerHTML)"""


@pytest.fixture(scope="module")
def served(shared_home, serve_shared):
    shutil.copy(ROOT / "examples" / "sales.csv", shared_home.workspace)
    workers = {"Filer": {"type": "code", "writable": ["{workspace}"]}, "Charter": {"type": "chart"}}
    return serve_shared(shared_home.team("Analyst", "Files", "Split", "Picky", "Echo", "Coder", workers=workers))


@pytest.fixture
def model(shared_home):
    shared_home.server.replies.clear()
    return shared_home.server


@pytest.fixture
def page(page, served):
    page.goto(served.address)
    return page


def answer(page, text):
    """The answer to `text`, once its turn has ended."""
    count = page.locator("article").count()
    ask(page, text)
    expect(page.locator("article")).to_have_count(count + 1, timeout=90_000)
    expect(page.locator("#send")).to_be_visible()
    return page.locator("article").nth(count)


def query(page, model, question, text):
    model.say(sql(text), sql(text))
    return answer(page, f"@Analyst {question}")


def click(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return Path(download.value.path()).read_text(encoding="utf-8-sig").splitlines()


def test_a_table_is_sorted_paged_and_saved_over_all_its_rows(page, model):
    waits = query(
        page,
        model,
        "List the waits",
        "SELECT n * 1000 AS amount, to_hours(n) AS wait, nullif(n % 3, 0)::DOUBLE AS gaps, '+44 20 7946 0958' AS phone,"
        " '=1+1' AS note FROM (SELECT row_number() OVER () AS n FROM sales a, (FROM sales LIMIT 50) b) WHERE n <= 2500"
        " ORDER BY n",
    )
    first_row = waits.locator("tbody tr").first.locator("td")
    click(waits, "Wait")
    expect(waits.locator("th[aria-sort=ascending]")).to_have_text("Wait")
    page.keyboard.press("Enter")  # the focus has stayed on the heading
    expect(first_row).to_have_text(["2,500,000", "104 days, 4:00:00", "1", "+44 20 7946 0958", "=1+1"])
    click(waits, "Next page")
    expect(waits.locator(".extent").first).to_have_text("13–24 of 2,500 rows")
    expect(first_row.first).to_have_text("2,488,000")
    look(page, "table")
    assert "nan" not in waits.locator("table").inner_text().lower()
    lines = downloaded(page, waits.get_by_role("link", name="CSV", exact=True))
    assert len(lines) == 2501 and lines[1] == "1000,1:00:00,1,+44 20 7946 0958,'=1+1" and ",," in lines[3]

    count = query(page, model, "How many sales were there?", "SELECT count(*) AS sales FROM sales")
    expect(first_row.first).to_have_text("2,488,000")
    click(count, "Download")
    look(page, "download")
    assert downloaded(page, count.get_by_role("link", name="As CSV"))[0] == "sales"
    click(count, "Download")
    page.keyboard.press("Escape")
    expect(count.get_by_role("link", name="As CSV")).to_be_hidden()


def test_a_printed_dataframe_is_a_table_between_the_lines_around_it(page, model):
    code = (
        "df = pd.DataFrame({'shop': ['<b>a</b>', None], 'amount': [1234567.5, None]})\n"
        "df['day'] = pd.to_datetime(['2026-01-31', None])\n"
        "print('Takings'); print(df); print('That is all')"
    )
    model.say(python(code))
    printed = answer(page, "@Coder Show the takings")
    expect(printed.locator("td")).to_have_text(["<b>a</b>", "1,234,567.50", "2026-01-31", "", "", ""])
    expect(printed.locator("> .output")).to_have_text(["Takings", "That is all"])
    look(page, "printed")
    lines = downloaded(page, printed.get_by_role("link", name="CSV", exact=True))
    assert lines == ["shop,amount,day", "<b>a</b>,1234567.5,2026-01-31", ",,"]


def test_a_suggestion_gives_a_chart_that_enlarges_and_the_draft_stays_behind(page, model):
    totals = sql("SELECT region, sum(revenue) AS revenue FROM sales GROUP BY region ORDER BY 2 DESC")
    model.say(plan(step(1, "Total the revenue by region", "Analyst"), step(2, "Chart it", "Charter", after=[1])))
    model.say(totals, totals, json.dumps({"kind": "bar", "x": "region", "y": ["revenue"]}))
    model.say(word("**South** <img src=x onerror=alert(1)> ![p](http://127.0.0.2/p.png)"))
    page.get_by_label("Your message").fill("half a thought")
    suggestion = page.locator("[data-suggestion]").first
    question = suggestion.inner_text()
    look(page, "welcome")
    suggestion.click()
    expect(page.locator("article strong")).to_have_text("South", timeout=90_000)
    assert page.locator("article img").count() == 1 and "onerror" in page.locator(".prose").inner_text()
    expect(page.locator(".said")).to_have_text(question)
    expect(page).to_have_title(f"{question} · Orchestrator")
    expect(page.get_by_label("Your message")).to_have_value("")
    look(page, "chart")

    page.get_by_text("2 steps").click()
    page.get_by_text("Total the revenue by region").click()
    expect(page.locator(".steps .extent")).to_be_in_viewport(ratio=1)
    expect(page.locator(".steps table")).to_contain_text("North")
    look(page, "step")
    page.get_by_role("button", name="Enlarge").click()
    assert page.locator("#enlarged img").bounding_box()["width"] > page.locator("article img").bounding_box()["width"]
    look(page, "enlarged")
    page.keyboard.press("Escape")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("article img")).to_have_css("filter", re.compile("invert"))
    press(page, "This session")
    assert downloaded(page, page.get_by_role("link", name="Export report"))[0].startswith("<!doctype")

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.querySelector('#scroller').scrollWidth") <= 360
    assert page.evaluate(TOO_SMALL) == []
    press(page, "Fork from here")
    expect(page.locator("#note")).to_contain_text("This is a copy")
    press(page, "Data and sessions")
    page.locator("#dismiss").click(trial=True)  # nothing lies over it
    look(page, "drawer")
    page.keyboard.press("Escape")
    expect(page.locator("#side")).to_be_hidden()
    press(page, "Data and sessions")
    page.get_by_role("link", name="New chat").click()
    expect(page.get_by_label("Your message")).to_have_value("half a thought")
    expect(page.locator("#note")).to_be_hidden()
    expect(page).to_have_title("Orchestrator")


def test_a_reading_is_picked_and_kept_and_a_lesson_agreed_to(page, model, shared_home):
    model.say(*(sql(f"SELECT {measure}(revenue) AS revenue FROM sales") for measure in ("sum", "max", "min")))
    disputed = answer(page, "@Analyst How large are our sales?")
    expect(disputed.locator(".check")).to_contain_text("Other readings")
    expect(page.locator(".choices > li")).to_have_count(2)
    look(page, "readings")
    offered = page.locator(".choices .figure").last.inner_text()
    page.get_by_role("button", name="Use reading 2").dblclick()
    picked = page.locator("article").nth(1)
    expect(picked.locator(".check")).to_contain_text("You chose")
    expect(picked.locator(".output").first).to_have_text(offered)
    click(picked, "Keep")
    expect(picked.get_by_text("Kept", exact=True)).to_be_visible()
    assert "min(revenue)" in (shared_home.workspace / "ORCHESTRATOR.yaml").read_text().lower()
    look(page, "kept")

    lesson = {"kind": "note", "table": "", "name": "", "value": "Our year starts in April."}
    model.say(json.dumps({"stop": "InProcess", "teach": lesson}))
    offer = answer(page, "Remember that our year starts in April")
    expect(page.get_by_role("button", name="Use reading")).to_have_count(0)
    look(page, "lesson")
    click(offer, "Save it")
    expect(page.locator("article")).to_have_count(4)
    assert "April" in (shared_home.workspace / "ORCHESTRATOR.md").read_text()
    for name in ("ORCHESTRATOR.md", "ORCHESTRATOR.yaml"):
        (shared_home.workspace / name).unlink()


def test_a_turn_and_a_rerun_are_tried_again_and_a_question_is_edited(page, model, shared_home):
    needed = shared_home.workspace / "needed"
    failed = answer(page, f"@Files need:{needed}")
    expect(failed.locator(".ending")).to_have_text("Not answered")
    look(page, "failed")
    needed.touch()
    click(failed, "Try again")
    expect(page.locator("article").nth(1).locator(".check")).to_be_visible()

    page.get_by_role("link", name="New chat").click()
    stock = shared_home.workspace / "stock.csv"
    stock.write_text("item,units\nfern,1200\nrose,7\n")
    query(page, model, "What is in stock?", "SELECT item, units FROM stock ORDER BY item")
    stock.write_text("item,count\nfern,1\n")
    press(page, "This session")
    press(page, "Rerun on today's files")
    expect(page.locator(".ending")).to_have_text("Not answered")
    shown = page.locator("article").inner_text()
    assert "{input}" not in shown and shown.count("units") == 1
    look(page, "rerun-failed")
    stock.write_text("item,units\nfern,1500\nrose,7\n")
    press(page, "Try the rerun again")
    expect(page.locator("article td")).to_have_text(["fern", "1,500", "rose", "7"])
    expect(page.locator("article .badge").first).to_have_text("Rerun")
    expect(page.get_by_label("Your message")).to_be_focused()
    expect(page.locator(".changes")).to_contain_text(re.compile("stock.csv.*1,?200 to 1,?500", re.DOTALL))
    look(page, "rerun")

    page.get_by_role("link", name="New chat").click()
    first = answer(page, "@Picky one")
    original = page.url
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    click(first, "Copy")
    expect(page.locator(".copied")).to_have_count(1)
    assert page.evaluate("navigator.clipboard.readText()") == "ONE"
    click(first, "Edit the question")
    page.keyboard.type(" more")
    look(page, "editing")
    page.keyboard.press("Enter")
    expect(page.locator("article .output").first).to_have_text("ONE MORE")
    page.get_by_title("Open the original").click()
    expect(page).to_have_url(original)
    expect(page.locator("article .output").first).to_have_text("ONE")
    expect(page.locator("#note")).to_be_hidden()
    expect(page.get_by_label("Your message")).to_be_focused()


def test_a_double_click_undoes_one_turn_and_a_refusal_is_no_failure(page, model, shared_home):
    for name, verdict in (("a", "Approve"), ("b", "Approve"), ("c", "Refuse")):
        (shared_home.workspace / f"{name}.csv").write_text("n\n1\n")
        model.say(python(f"import os\nos.remove('{name}.csv')\nprint('Saved', os.path.abspath('list.txt'))"))
        ask(page, f"@Filer Remove {name}.csv")
        page.get_by_role("button", name=verdict, exact=True).click(timeout=90_000)
        expect(page.locator("article")).to_have_count("abc".index(name) + 1, timeout=90_000)
    removed, refused = page.locator("article").nth(1), page.locator("article").nth(2)
    expect(refused.locator(".ending")).to_have_text("Not approved")
    expect(refused.locator(".bad")).to_have_count(0)
    assert str(shared_home.sessions) not in removed.inner_text()
    look(page, "refused")

    expect(page.locator("#catalogue").get_by_text("b", exact=True)).to_have_count(0)
    removed.get_by_role("button", name="Undo").dblclick()
    expect(removed.locator(".undone")).to_contain_text("b.csv")
    expect(page.locator("#note")).to_have_text("Restored b.csv.")
    expect(page.locator("#catalogue").get_by_text("b", exact=True)).to_be_visible()
    look(page, "undone")
    address = f"/api/sessions/{page.url.partition('#')[2]}/actions/undo"
    late = page.request.post(
        page.url.partition("/#")[0] + address,
        data={"turn": 2},
        headers={"authorization": f"Bearer {page.evaluate('localStorage.token')}"},
    )
    assert late.status == 400 and not (shared_home.workspace / "a.csv").exists()


def test_every_result_of_a_fork_can_be_read_and_each_ending_looks_like_itself(page, model, shared_home):
    names = [f"shop{number}" for number in range(58)] + ["bad", "x" * 500 + "end"]
    model.say(plan(step(1, " ".join(names), "Split"), step(2, "{item}", "Picky", for_each=1)), word("Here they are."))
    forked = answer(page, "Check each shop")
    expect(forked.locator(".care .state").first).to_have_text("Partly failed")
    assert "{item}" not in forked.inner_text()
    forked.get_by_text("59 done, 1 failed").click()
    click(forked, "Last page")
    expect(forked.locator(".items .bad")).to_contain_text("cannot take bad")
    forked.locator(".items summary").last.click()
    expect(forked.locator(".items .output").last).to_have_text(names[-1].upper())
    look(page, "fork")
    assert len(downloaded(page, forked.get_by_role("link", name="All results"))) >= 61

    never = shared_home.root / "never"
    model.say(plan(step(1, "a b", "Split"), step(2, f"await:{never} {{item}}", "Files", for_each=1)))
    ask(page, "Wait for each")
    expect(page.locator("#region-plan summary").filter(has_text="2 running")).to_be_visible()
    look(page, "running-fork")
    press(page, "Stop")
    stopped = page.locator("article").nth(1)
    expect(stopped.locator(".ending")).to_have_text("Stopped")
    look(page, "stopped")
    assert "failed" not in stopped.inner_text().lower()


def test_a_command_of_the_terminal_is_not_sent_to_the_model(page):
    page.get_by_label("Your message").fill("/undo")
    page.keyboard.press("Enter")
    expect(page.locator("#note")).to_contain_text("/undo is no command")
    expect(page.get_by_label("Your message")).to_have_value("/undo")
    expect(page.locator("#welcome")).to_be_visible()


def test_a_waiting_message_runs_when_the_plan_before_it_is_dropped(page, model, shared_home):
    ready = shared_home.root / "ready"
    model.say(lambda _: until(ready.exists) and plan(step(1, "unwanted", "Echo")))
    page.get_by_label("Review the plan first").check()
    ask(page, "Plan something")
    page.get_by_label("Review the plan first").uncheck()
    expect(page.locator("#stop")).to_be_visible()
    page.get_by_label("Your message").fill("@Picky queued")
    press(page, "Send next")
    expect(page.locator(".waiting")).to_contain_text("queued")
    ready.touch()
    press(page, "Drop it")
    expect(page.locator("article").last).to_contain_text("QUEUED")
    expect(page.locator(".waiting")).to_have_count(0)


def test_a_turn_of_another_program_is_shown_as_running(page, served, shared_home):
    done = shared_home.root / "done"
    with Session(served.team, workspace=shared_home.workspace, sessions=shared_home.sessions) as session:
        stream = session.stream(f"@Files await:{done}")
        next(item for item in stream if item.type == "StepStarted")
        page.goto(f"{served.url}/#{session.id}")
        expect(page.locator(".steps .state")).to_have_text("Running")
        expect(page.get_by_text("running in another program")).to_be_visible()
        look(page, "elsewhere")
        done.touch()
        list(stream)
    expect(page.locator("article .check")).to_be_visible()


def test_rows_that_are_on_their_way_outlast_a_redrawing_of_their_turn(page, model):
    regions = query(page, model, "Which regions are there?", "SELECT DISTINCT region FROM sales ORDER BY region")
    held = []
    page.route("**/tables/step-*", lambda route: held.append(route))
    regions.get_by_text("1 step").click()
    regions.locator(".steps summary").click()
    expect(regions.locator(".steps [aria-busy]")).to_be_visible()
    answer(page, "@Picky next")
    expect(regions.get_by_role("button", name="Keep")).to_have_count(0)  # only the last turn has it
    held[0].continue_()
    expect(regions.locator(".steps td")).to_have_text(["East", "North", "South", "West"])
