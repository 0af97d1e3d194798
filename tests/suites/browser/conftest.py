import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
# Playwright turns off telemetry and updates. With no names resolved, nothing else leaves the machine.
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "toolkit.telemetry.enabled": False,
}

expect.set_options(timeout=10_000)


def pytest_collection_modifyitems(items):
    """To keep the suite short, Firefox takes a test of both widths at the phone's alone."""
    items[:] = [item for item in items if not ("firefox" in item.name and "desktop" in item.name)]


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request):
    """The system's own browsers. Firefox is driven by WebDriver BiDi, which needs no special build."""
    with sync_playwright() as playwright:
        if request.param == "chromium":
            yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        else:
            path = shutil.which("firefox-esr") or shutil.which("firefox")
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=path, firefox_user_prefs=FIREFOX_PREFERENCES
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


@pytest.fixture
def view(cli, page, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    def show(*arguments):
        assert cli("view", *arguments, "--out", "report.html").returncode == 0
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("#episode nav")

    yield show
    assert all(url.endswith("report.html") for url in requests)


@pytest.fixture
def report(cli, view):
    def show(*flags):
        done = cli("eval", *flags, "--out", "run")
        assert done.returncode == 0, done.stderr
        view("run")

    return show
