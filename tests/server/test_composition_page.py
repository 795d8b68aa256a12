"""A team that works for another, on the web page."""

import yaml
from playwright.sync_api import expect

from support.browser import ask
from support.home import function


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
