"""Times the demo's first start, and retakes the README's screenshots.

python -m benchmarks.demo [--screenshots docs/images]
"""

import argparse
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from analysis.report import compose, html
from analysis.statistics.analyse import analyse
from analysis.statistics.inputs import Dataset, Facts
from tests.analysis.simulated_ratings import SCALE, grades, planted_thresholds
from tests.browser.conftest import QUIET, chromium_path
from tests.installed import serving


def commissioning():
    """Two products that are as good as the manual outlines, but for one's chiasm."""
    generator = np.random.default_rng(0)
    ease = {"Chiasm": 0.5, "Larynx": 0.6, "Parotid": 1.8, "Brainstem": 2.6, "Mandible": 3.4}
    sources = {"Manual": 0, "Product A": 0.7, "Product B": 0.5}
    items = pd.DataFrame(product(range(60), ease, sources), columns=["case", "structure", "source"])
    quality = items["structure"].map(ease) + items["source"].map(sources)
    quality -= 2.6 * (items["structure"].eq("Chiasm") & items["source"].eq("Product B"))
    items = items.assign(
        item=items.index, quality=quality + 0.7 * generator.normal(size=len(items))
    )
    rows = items.merge(pd.DataFrame({"reader": range(6)}), how="cross")
    thresholds = planted_thresholds(6, 0.4)[rows["reader"]]
    rows["rating"] = grades(generator, rows["quality"].to_numpy(), thresholds)
    facts = Facts("Head and neck outlines", synthetic=True, reference="Manual", margin=0.1)
    return Dataset(SCALE, rows, facts=facts)


def photograph(rate, folder):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)
        page = browser.new_page(viewport={"width": 1200, "height": 780})
        page.goto(rate)
        for name in ("Open my cases", "Start"):
            page.get_by_role("button", name=name, exact=True).click()
        page.locator("#answers[data-ready=true]").wait_for()
        page.wait_for_timeout(1000)
        page.screenshot(path=folder / "reading.png")
        page = browser.new_page(viewport={"width": 1400, "height": 910})
        page.set_content(html.page(compose.compose(analyse(commissioning()))))
        page.screenshot(path=folder / "report.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screenshots", type=Path)
    folder = parser.parse_args().screenshots
    with tempfile.TemporaryDirectory() as data:
        command = [sys.executable, "-m", "studyapp", "demo", "--no-browser", "--data-dir", data]
        for title in ("first start", "later start"):
            start = time.perf_counter()
            with serving(*command, cwd=Path.cwd(), until="Coordinate:") as (rate, _):
                print(f"{title}: {time.perf_counter() - start:.1f} s")
                if folder and title == "later start":
                    photograph(rate, folder)
