"""How long the report of 5,000 episodes takes to open, beside that of 10. Needs Chromium and Playwright.

uv run --with playwright python benchmarks/report.py
"""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import searcharena
from searcharena.runs.players import Player
from searcharena.runs.report import write_report
from searcharena.runs.runner import play_run

QUIET = ["--disable-gpu", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for tasks, rollouts in [(10, 1), (250, 20)]:
            env = searcharena.load("context-1", tasks="builtin:email", max_examples=tasks)
            run = play_run(env, Player(), Path(scratch, str(tasks)), rollouts=rollouts)
            write_report(run, page_file := run.folder / "report.html")
            seconds = []
            for _ in range(5):
                page, start = browser.new_page(), time.perf_counter()
                page.goto(page_file.as_uri())
                page.wait_for_selector("#episode .turn")
                seconds.append(time.perf_counter() - start)
                page.close()
            size = page_file.stat().st_size / 1e6
            print(f"{tasks * rollouts} episodes: {size:.1f} MB, opens in {statistics.median(seconds):.2f} s")


if __name__ == "__main__":
    main()
