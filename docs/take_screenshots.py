"""Takes the manual's screenshots. Needs Chromium.

uv run --with playwright python docs/take_screenshots.py
"""

import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

IMAGES = Path(__file__).parent / "images"
COMMAND = [sys.executable, "-m", "searcharena"]
QUIET = [
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# With few turns the oracle misses some facts, so the pages have losses to show.
EXPERIMENT = """
num_tasks = 60
arguments = { tasks = "builtin:email", reward = "strict" }
players = [{ agent = "heuristic" }, { agent = "oracle" }]
vary = { max_turns = [4, 16] }
"""


def reports(page: Page, folder: Path) -> None:
    (folder / "sweep.toml").write_text(EXPERIMENT, encoding="utf-8")
    subprocess.run([*COMMAND, "run", folder / "sweep.toml"], check=True)
    shots = [
        ("report", "sweep/oracle,max_turns=4", "sort=-turns", 1300),
        ("comparison", "sweep", "a=C&b=D", 1480),
    ]
    for name, run, address, height in shots:
        subprocess.run([*COMMAND, "view", folder / run], check=True)
        page.set_viewport_size({"width": 1360, "height": height})
        page.goto(f"{(folder / run / 'report.html').as_uri()}#{address}")
        page.wait_for_selector("#episode .turn")
        page.screenshot(path=IMAGES / f"{name}.png")


def playground(page: Page) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([*COMMAND, "serve", "--host", "127.0.0.1", "--port", str(port)]) as server:
        try:
            while server.poll() is None and not _is_listening(port):
                page.wait_for_timeout(200)
            page.set_viewport_size({"width": 1200, "height": 900})
            page.goto(f"http://127.0.0.1:{port}/web?difficulty=medium")
            page.fill("#query", "company that bought YouTube")
            page.keyboard.press("Enter")
            for number in range(2):
                page.click(f"#read-0-{number}")
                page.wait_for_selector(f"#read-0-{number}.have")
            page.fill("#answer", "Mountain View")
            page.keyboard.press("Enter")
            page.wait_for_selector("#verdict")
            page.screenshot(path=IMAGES / "playground.png")
        finally:
            server.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        reports(browser.new_page(), Path(scratch))
        playground(browser.new_page())
