"""Chromium, and what a user does in it."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    """No wider than the module: while Playwright runs, this thread cannot call `asyncio.run`."""
    if not CHROMIUM:
        pytest.skip("the web page is not tested, since Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """It fails the test on a script error, a breach of the content policy, or a request that leaves the server."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(sent.url))
        yield page
    assert not faults


def ask(page, text):
    page.get_by_label("Your message").fill(text)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Your message")).to_have_value("")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def look(page, name):
    """Set SCREENSHOTS to a folder to see each state: in light, in dark, and at a phone's width."""
    folder = os.environ.get("SCREENSHOTS")
    if not folder:
        return
    size = page.viewport_size
    page.screenshot(path=f"{folder}/{name}.png")
    page.emulate_media(color_scheme="dark")
    page.screenshot(path=f"{folder}/{name}-dark.png")
    page.emulate_media(color_scheme="light")
    page.set_viewport_size({"width": 390, "height": size["height"]})
    page.screenshot(path=f"{folder}/{name}-phone.png")
    page.set_viewport_size(size)
