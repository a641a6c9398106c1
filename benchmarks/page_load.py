"""How long Chromium takes to open the page of 2,000 scripted cases, each beside its baseline.

With --screenshot FILE it photographs a small run's page instead, for the README.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from pytest_sopbench.reports.html import write_html

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.browser import CHROMIUM, chromium
from support.showcase import showcase

LIMIT_SECONDS = 2
LOADS = 5
PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def seconds_to_open(browser, path):
    page = browser.new_page()
    start = time.perf_counter()
    page.goto(path.as_uri())
    page.evaluate(PAINTED)
    seconds = time.perf_counter() - start
    page.close()
    return seconds


def measure(browser, folder):
    run, full, empty = showcase(1000), folder / "full.html", folder / "empty.html"
    empty.write_text("<!doctype html><title>empty</title>")
    start = time.process_time()
    write_html(run, full, folder)
    spent, size = time.process_time() - start, full.stat().st_size / 1e6
    print(f"{len(run.results)} cases: {size:.1f} MB, written in {spent:.2f} s of CPU")
    loads = [(seconds_to_open(browser, full), seconds_to_open(browser, empty)) for _ in range(LOADS)]
    report, nothing = map(statistics.median, zip(*loads, strict=True))
    print(f"opens in {report:.2f} s, {report / nothing:.1f} times an empty page (medians of {LOADS})")
    return int(report >= LIMIT_SECONDS)


def photograph(browser, folder, target):
    write_html(showcase(), folder / "page.html", folder)
    page = browser.new_page(viewport={"width": 1040, "height": 800})
    page.goto((folder / "page.html").as_uri())
    page.locator("#list summary").first.click()
    opened = page.locator("#list .case").bounding_box()
    height = opened["y"] + opened["height"] + page.evaluate("scrollY")
    page.screenshot(path=target, full_page=True, clip={"x": 0, "y": 0, "width": 1040, "height": height})
    return 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screenshot", type=Path, metavar="FILE")
    target = parser.parse_args().screenshot
    if not CHROMIUM:
        return "chromium is not on PATH. Install it first."
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        return photograph(browser, Path(folder), target) if target else measure(browser, Path(folder))


if __name__ == "__main__":
    sys.exit(main())
