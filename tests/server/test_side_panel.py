"""The page's side panel, plan editor, approvals and token form, in Chromium. The tests share one server."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest
import yaml
from playwright.sync_api import expect

from orchestrator import Session, Transcript
from orchestrator.server.uploaded import Uploaded
from support.browser import ask, look, press
from support.home import TESTS, WORKERS, until
from support.model_server import plan, python, step

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"width": 375, "height": 740}
REVENUE = "SELECT SUM(amount) AS revenue FROM sales WHERE region = $region"
MONTHLY = {
    "params": {"region": "north", "least": 0},
    "steps": [{"id": 1, "send_to": "Analyst", "task": "Revenue in {region}", "run": f"{REVENUE} AND amount > $least"}],
}


@pytest.fixture(scope="module")
def served(shared_home, serve_shared):
    (shared_home.workspace / "bills").mkdir()
    (shared_home.root / "monthly.yaml").write_text(yaml.safe_dump(MONTHLY))
    workers = {
        "Filer": {"type": "code", "writable": ["{workspace}/bills"]},
        "Revenue": {"type": "workflow", "plan": "monthly.yaml", "description": "One region's revenue."},
    }
    return serve_shared(shared_home.team("Echo", "Picky", "Files", "Analyst", workers=workers))


@pytest.fixture
def home(shared_home):
    return shared_home


def in_terminal(home, served, **options):
    return Session(served.team, workspace=home.workspace, sessions=home.sessions, **options)


def recorded(home, served, request="", **options):
    with in_terminal(home, served) as session:
        session.ask(request, **options)
    return session.id


def row_of(page, id):
    return page.locator(f"#sessions a[href='#{id}']")


def attach(page, name, data):
    page.locator("#picker").set_input_files({"name": name, "mimeType": "text/plain", "buffer": data})
    return page.locator(".upload").filter(has_text=name)


def test_sessions_are_found_renamed_and_deleted_and_show_their_origin(home, served, page):
    first = recorded(home, served, "@Picky quarterly zebra figures")
    fork = Transcript(first, sessions=home.sessions).fork().id
    rerun = Transcript(first, sessions=home.sessions).rerun()[0].session
    fork_of_rerun = Transcript(rerun, sessions=home.sessions).fork().id
    filler = home.sessions / recorded(home, served, "@Echo an older question")
    for number in range(110):
        copy = shutil.copytree(filler, home.sessions / f"old-{number}")
        os.utime(copy / "transcript.jsonl", (0, 1_700_000_000 - number * 86_400))
    page.goto(f"{served.address}#{fork}")
    for id, said in ((fork, "Fork of @Picky"), (rerun, "Rerun of @Picky"), (fork_of_rerun, "Fork of @Picky")):
        expect(row_of(page, id)).to_contain_text(said)
    expect(page.locator("#sessions")).to_contain_text("November 2023")
    look(page, "sessions")
    for count in (50, 100):
        expect(page.locator("#sessions a")).to_have_count(count)
        page.get_by_role("button", name="Show older").click()
    expect(row_of(page, "old-109")).to_be_visible()

    page.get_by_label("Search sessions").fill("ZEBRA quarterly")
    expect(page.locator("#sessions a")).to_have_count(4)
    row_of(page, first).focus()
    page.keyboard.press("Tab"), page.keyboard.press("Enter")
    expect(page.get_by_label("Title")).to_be_focused()
    look(page, "session-options")
    page.keyboard.insert_text(MARKUP), page.keyboard.press("Enter")
    expect(row_of(page, fork)).to_contain_text(f"Fork of {MARKUP}")
    expect(page.locator(f"#options-{first}")).to_be_focused()
    look(page, "search")

    page.locator(f"#options-{first}").press("Enter")
    with Session.open(first, sessions=home.sessions):
        press(page, "Delete session")
        look(page, "delete")
        press(page, "Delete")
        expect(page.locator("#sheet-problem")).to_contain_text("in use")
    press(page, "Delete session"), press(page, "Delete")
    expect(row_of(page, fork)).to_contain_text("Fork of a deleted session")
    assert not (home.sessions / first).exists()
    for copy in home.sessions.glob("old-*"):
        shutil.rmtree(copy)


def test_the_list_follows_a_turn_in_the_terminal(home, served, page):
    agreed, gate = Event(), home.root / "gate"
    team = home.team(workers={"Files": WORKERS["Files"] | {"approve": True}}, file="asking.yaml")
    page.goto(served.address)
    with (
        Session(team, workspace=home.workspace, sessions=home.sessions, approve=lambda _: agreed.wait(60)) as session,
        ThreadPoolExecutor() as threads,
    ):
        turn = threads.submit(session.ask, f"@Files await:{gate}")
        expect(row_of(page, session.id)).to_contain_text("Waits for approval")
        agreed.set()
        expect(row_of(page, session.id)).to_contain_text("Running")
        gate.touch(), turn.result()
        expect(row_of(page, session.id).locator(".badge")).to_have_count(0)


def test_a_workflow_runs_from_its_form_and_a_session_is_saved_as_a_plan(home, served, page):
    refused = served.http.post("/api/workflow/run", json={"name": "Revenue", "params": {"least": "many"}})
    assert refused.status_code == 400 and "a number" in refused.text
    page.goto(served.address)
    press(page, "Revenue")
    expect(page.get_by_label("Region", exact=True)).to_have_value("north")
    look(page, "workflow")
    page.get_by_label("Region", exact=True).fill("south")
    page.keyboard.press("Enter")
    expect(page.locator("article")).to_contain_text("32")

    press(page, "This session"), press(page, "Rename, save as a plan, or delete")
    page.get_by_label("Parameters").fill("month = 1999")
    press(page, "Save plan")
    expect(page.locator("#sheet-problem")).to_contain_text("1999")
    page.get_by_label("Parameters").fill("")
    with page.expect_download() as download:
        press(page, "Save plan")
    look(page, "saved-plan")
    with in_terminal(home, served) as session:
        assert "10" in session.ask(plan=Path(download.value.path()), params={"region": "north"}).message


def test_uploads_say_what_became_of_them_and_can_be_taken_back(home, served, page):
    page.goto(served.address)
    with page.expect_file_chooser() as chooser:
        page.locator("#composer [data-attach]").click()
    chooser.value.set_files({"name": "terms.md", "mimeType": "text/plain", "buffer": f"Pay {MARKUP} soon.".encode()})
    expect(page.locator(".upload")).to_contain_text("Added as a document")
    expect(attach(page, "broken.xlsx", b"PK\x03\x04 not a workbook")).to_contain_text("not read")
    expect(attach(page, "photo.xyz", b"\0\1")).to_contain_text("not read")
    drag = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        if kind == "drop":
            expect(page.locator("#drop")).to_be_visible()
            look(page, "drop")
        data = {"items": [], "files": [str(home.workspace / "bills")], "dragOperationsMask": 1}
        drag.send("Input.dispatchDragEvent", {"type": kind, "x": 600, "y": 300, "data": data})
    expect(page.locator(".upload").last).to_contain_text("This is a folder")
    expect(page.locator("#catalogue")).to_contain_text("photo.xyz")
    look(page, "uploads")

    page.reload()
    expect(page.locator("#catalogue li").filter(has_text="broken.xlsx")).to_contain_text("Not read")
    press(page, "terms.md")
    expect(page.get_by_role("dialog")).to_contain_text(f"Pay {MARKUP} soon.")
    look(page, "document")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="terms.md", exact=True)).to_be_focused()
    for answer, said in (("Cancel", "not added"), ("Replace", "Added")):
        line = attach(page, "terms.md", b"New terms.")
        press(page, answer)
        expect(line).to_contain_text(said)
        assert ((home.workspace / "terms.md").read_text() == "New terms.") == (answer == "Replace")

    press(page, "Remove terms.md")
    expect(page.get_by_role("button", name="Bring back terms.md")).to_be_focused()
    assert not (home.workspace / "terms.md").exists()
    look(page, "removed")
    page.reload()
    page.get_by_text("1 removed upload").click(), press(page, "Bring back terms.md")
    until((home.workspace / "terms.md").exists)
    assert served.http.post("/api/uploads/sales.csv/remove").status_code == 400
    (home.workspace / ".hidden.txt").write_text("private")
    for name in (".hidden.txt", "../team.yaml"):
        assert served.http.get("/api/preview/document", params={"name": name}).status_code == 400


def test_the_stored_record_of_uploads_is_read():
    assert Uploaded(TESTS / "cases/uploads-1").removed(Path("/work space")) == ["old.csv"]


def test_a_table_is_previewed_and_its_doubt_settled_in_place(home, served, page):
    page.goto(served.address)
    expect(page.locator("#catalogue")).to_contain_text("sales")
    lines = [f"{1 + n * 5 % 12:02}/{1 + n * 7 % 11:02}/2026,Shop {n % 7},{1200.5 + n * 37}" for n in range(80)]
    (home.workspace / "bills/visits.csv").write_text("\n".join(["day,shop,takings", *lines]))
    press(page, "Read the folder again")
    page.get_by_role("button", name="visits 1 doubt").click()
    expect(page.locator(".sample tbody tr")).to_have_count(50)
    look(page, "doubt")
    press(page, "Read it with the day first")
    expect(page.locator(".sample tbody tr").nth(1)).to_contain_text("2026-08-06")
    expect(page.locator(".doubt")).to_have_count(0)
    look(page, "settled")
    written = yaml.safe_load((home.workspace / "ORCHESTRATOR.yaml").read_text())
    assert written["tables"] == {"visits": {"read": {"dayfirst": True}}}
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="visits 80 rows")).to_be_focused()


def test_the_one_editor_holds_what_runs_through_a_reload(home, served, page):
    home.server.say(
        plan(step(1, "one", "Echo"), step(2, "two", "Echo", after=[1]), step(3, "three", "Picky", after=[2]))
    )
    id = recorded(home, served, "go", plan_only=True)
    page.goto(f"{served.address}#{id}")
    expect(row_of(page, id)).to_contain_text("Plan to review")
    press(page, "Remove step 2")
    expect(page.locator(".rows li").filter(has_text="three")).to_contain_text("after step 1")
    page.get_by_label("Task of step 1").fill("from the rows")
    page.reload()
    expect(page.get_by_label("Task of step 1")).to_have_value("from the rows")
    look(page, "plan-steps")
    press(page, "YAML")
    text = page.get_by_label("The plan as YAML")
    expect(text).to_have_value(re.compile("from the rows"))
    edited = text.input_value().replace("three", "from the yaml")
    text.fill(f"{edited}- [")
    press(page, "Steps")
    expect(page.locator("#plan-problem")).to_be_visible()
    look(page, "plan-yaml")
    text.fill(edited)
    page.reload()
    expect(text).to_have_value(edited)
    press(page, "Run the plan")
    expect(page.locator("article")).to_contain_text("FROM THE YAML")
    expect(page.get_by_label("Your message")).to_be_focused()
    ran = Transcript(id, sessions=home.sessions).results[0].init_plan
    assert [each.task for each in ran] == ["from the rows", "from the yaml"]


def test_a_step_with_run_is_kept_or_dropped_but_never_changed(home, served, page):
    steps = [{"id": 1, "send_to": "Analyst", "task": "Revenue", "run": REVENUE}, step(2, "unwanted", "Picky")]
    steps.append(step(3, "not shown", "Echo"))
    id = recorded(home, served, plan={"params": {"region": "south"}, "steps": steps, "show": [1]}, plan_only=True)
    page.goto(f"{served.address}#{id}")
    expect(page.locator(".rows pre")).to_have_text(REVENUE)
    expect(page.get_by_label("Task of step 1")).to_have_count(0)
    look(page, "plan-run")
    press(page, "YAML")
    text = page.get_by_label("The plan as YAML")
    text.fill(text.input_value().replace("SUM", "MAX"))
    press(page, "Run the plan")
    expect(page.locator("#plan-problem")).to_contain_text("cannot add or change")
    press(page, "Discard my edits"), press(page, "Remove step 2")
    expect(page.get_by_label("Task of step 2")).to_have_count(0)
    press(page, "Run the plan")
    expect(page.locator("article")).to_contain_text("32")


def test_an_approval_hides_nothing_and_always_can_be_turned_off(home, served, page):
    (home.workspace / "bills/march.csv").write_text("n\n1\n")
    code = f"import os\nnote = '{'tidying up, ' * 30}'; os.remove('bills/march.csv')"
    home.server.say(python("1"), python(code), python("print(4242)"), python("3"))
    page.goto(served.address)
    ask(page, "@Filer tidy the bills")
    card = page.locator(".approval")
    card.get_by_label("What should change").fill("remove March")
    expect(page.locator("#sessions [aria-current]")).to_contain_text("Waits for approval")
    page.reload()
    expect(card.get_by_label("What should change")).to_have_value("remove March")
    press(page, "Change it")
    expect(card).to_contain_text("os.remove")
    assert "remove March" in home.server.last
    expect(card).to_contain_text("change or delete files in bills/")
    expect(card.locator("dd").last).to_have_text("bills/march.csv")
    assert card.locator("pre").evaluate("e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight")
    look(page, "approval")

    expect(page.locator("#catalogue")).to_contain_text("march")
    press(page, "Always approve Filer in this session")
    expect(page.locator("article").nth(1)).to_contain_text("march.csv")
    expect(page.locator("#catalogue")).not_to_contain_text("march")
    press(page, "Undo")
    expect(page.locator("#catalogue")).to_contain_text("march")
    ask(page, "@Filer again")
    expect(page.locator("article").nth(2)).to_contain_text("4242")
    look(page, "always")
    press(page, "Ask me again")
    expect(page.locator(".always")).to_have_count(0)
    ask(page, "@Filer once more")
    press(page, "Refuse")
    expect(page.locator("article").nth(3)).to_contain_text("Not approved")
    expect(page.locator("article .bad, article .failed")).to_have_count(0)
    look(page, "refused")


def test_a_token_that_no_longer_holds_gets_the_form_and_the_session_comes_back(home, served, page):
    id = recorded(home, served, "@Picky kept")
    page.goto(f"{served.url}/files/{id}/report?signature=from-before-a-restart")
    expect(page.get_by_label("Token")).to_be_visible()
    page.goto(f"{served.address}#{id}")
    expect(page.locator("article")).to_contain_text("KEPT")
    page.evaluate("localStorage.setItem('token', 'from before a restart')")
    page.get_by_label("Token").fill(served.address)
    page.wait_for_load_state()
    look(page, "token")
    page.keyboard.press("Enter")
    expect(page.locator("article")).to_contain_text("KEPT")

    page.set_viewport_size(PHONE)
    page.get_by_role("button", name="Data and sessions").click()
    expect(row_of(page, id)).to_be_visible()
    look(page, "side")
    heights = page.locator("#side nav :is(button, a, summary, input):visible").evaluate_all(
        "all => all.map(each => each.offsetHeight)"
    )
    assert min(heights) >= 44 and page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
