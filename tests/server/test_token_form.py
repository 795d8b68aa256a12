"""The form that asks for a token which `serve` did not print."""

from playwright.sync_api import expect
from test_page import page, pytestmark  # noqa: F401


def test_the_page_asks_for_the_token(serve, page):  # noqa: F811
    served = serve("Echo")
    token = served.headers["authorization"].split()[1]
    page.goto(served.url)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not the server's token")
    for _ in range(2):  # the second time, the cookie is left but the token is gone
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#catalogue")).to_contain_text("sales")
        assert "token" not in page.url
        page.evaluate("localStorage.clear()")
        page.reload()
