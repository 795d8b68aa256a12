"""A team that works for another, on the web page."""

import yaml
from playwright.sync_api import expect

from support.browser import ask, look, press
from support.home import function
from support.model_server import step


def test_a_teams_steps_and_approvals_reach_the_page(shared_home, serve_shared, page):
    inner = {"default_agent": "Files", "workers": {"Files": function("files", approve=True)}}
    (shared_home.root / "sub.yaml").write_text(yaml.safe_dump(inner))
    served = serve_shared(shared_home.team(workers={"Sub": {"type": "team", "team": "sub.yaml"}}))
    page.goto(served.address)
    sent = shared_home.root / "sent"
    ask(page, f"@Sub touch:{sent}")
    expect(page.get_by_role("heading", name="Sub/Files asks")).to_be_visible(timeout=90_000)
    expect(page.locator(".nested").first).to_contain_text("Files")
    assert not sent.exists()
    page.locator("[data-verdict=yes]").click()
    expect(page.locator("#send")).to_be_visible(timeout=90_000)
    expect(page.locator("article .nested .state").first).to_have_text("Done")
    assert sent.exists()


def test_the_steps_inside_a_workflow_are_read_like_a_turns_own(shared_home, serve_shared, page):
    inner = {"default_agent": "Picky", "workers": {"Picky": function("picky")}}
    (shared_home.root / "loud.yaml").write_text(yaml.safe_dump(inner))
    steps = [
        step(1, "Best region", "Analyst", run="SELECT region FROM sales ORDER BY amount DESC LIMIT 1"),
        step(2, "Praise {result:1.region}", "Loud", when={"1.region": "south"}),
        step(3, "Blame {result:1.region}", "Picky", when={"1.region": "north"}),
        step(4, "Amounts", "Analyst", run="SELECT region, amount FROM sales ORDER BY amount"),
        step(5, " ".join(f"shop{number}" for number in range(30)), "Split"),
        step(6, "{item}", "Picky", for_each=5),
    ]
    (shared_home.root / "best.yaml").write_text(yaml.safe_dump({"steps": steps, "show": [2]}))
    workers = {"Best": {"type": "workflow", "plan": "best.yaml"}, "Loud": {"type": "team", "team": "loud.yaml"}}
    page.goto(serve_shared(shared_home.team("Analyst", "Split", "Picky", workers=workers, file="outer.yaml")).address)
    ask(page, "@Best go")
    expect(page.locator("article")).to_contain_text("PRAISE SOUTH", timeout=90_000)
    expect(page.locator("#send")).to_be_visible()
    page.locator("article").get_by_text("1 step").click()
    nested = page.locator("article .nested").first
    expect(nested.locator(".nested .task")).to_have_text("Praise southStep 1 · Picky")
    expect(nested.locator("summary").filter(has_text="Blame south")).to_contain_text("Skipped")

    nested.locator("summary").filter(has_text="Amounts").click()
    expect(nested.get_by_role("cell")).to_have_text(["north", "10", "south", "32"])
    look(page, "nested")
    nested.get_by_text("30 done").click()
    press(page, "Next page")
    expect(nested.locator(".items summary").last).to_contain_text("SHOP29")
