import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"

expect.set_options(timeout=10_000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*QUIET, LOOPBACK_ONLY]
        )


@pytest.fixture
def page(browser):
    """A page that fails the test if a script throws or opens a dialog."""
    page, trouble = browser.new_page(viewport={"width": 1280, "height": 900}), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    yield page
    page.close()
    assert not trouble


@pytest.fixture(params=[1280, 375], ids=["desktop", "phone"])
def width(request, page):
    """Runs a test at both widths, and fails it if the page then scrolls sideways."""
    page.set_viewport_size({"width": request.param, "height": 800})
    yield request.param
    assert page.evaluate("document.documentElement.scrollWidth") <= request.param
