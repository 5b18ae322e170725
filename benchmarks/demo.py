"""Times the demo's first start, and retakes the README's screenshots from it.

python -m benchmarks.demo [--screenshots docs/images]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.conftest import QUIET, chromium_path
from tests.test_install import links_of


def photograph(links, folder):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)
        page = browser.new_page(viewport={"width": 1200, "height": 780})
        page.goto(links["Rate"])
        for name in ("Open my cases", "Start"):
            page.get_by_role("button", name=name, exact=True).click()
        page.locator("#answers[data-ready=true]").wait_for()
        page.wait_for_timeout(1000)
        page.screenshot(path=folder / "reading.png")
        page.goto(links["Coordinate"])
        page.get_by_role("link", name="Report", exact=True).click()
        page.get_by_role("heading", name="What was found").wait_for()
        page.screenshot(path=folder / "report.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screenshots", type=Path)
    folder = parser.parse_args().screenshots
    with tempfile.TemporaryDirectory() as data:
        command = [sys.executable, "-m", "studyapp", "demo", "--no-browser", "--data-dir", data]
        for title in ("first start", "later start"):
            start = time.perf_counter()
            quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
            with subprocess.Popen(command, **quiet) as demo:
                try:
                    links = links_of(demo)
                    print(f"{title}: {time.perf_counter() - start:.1f} s")
                    if folder and title == "later start":
                        photograph(links, folder)
                finally:
                    demo.terminate()
