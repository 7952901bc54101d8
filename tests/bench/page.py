"""`make bench`: the page for 1,000 nodes against that for 100, in one run. It needs Chromium, and no lab."""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import chromium
import sample_reports
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._page import render
from timing import show, verdict

SMALL, LARGE = 100, 1000
ROUNDS = 5
# Linear growth gives 10, and quadratic 100.
TARGET = 15.0
PAINTED = "new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)))"


def seconds(browser, document, path):
    page = browser.new_page(viewport={"width": 1440, "height": 900})

    def until_painted(action):
        started = time.perf_counter()
        action()
        page.evaluate(PAINTED)
        return time.perf_counter() - started

    taken = {
        "render": until_painted(lambda: path.write_text(render(document), encoding="utf-8")),
        "load": until_painted(lambda: page.goto(path.as_uri())),
        "filter": until_painted(lambda: page.fill("#name", "7")),
        "unfilter": until_painted(lambda: page.fill("#name", "")),
    }
    page.close()
    return taken


def measure(browser, folder):
    documents = {size: sample_reports.adding(size) for size in (SMALL, LARGE)}
    # Interleaved, so that a busy moment on the machine slows each alike.
    rounds = [
        {size: seconds(browser, document, folder / f"{size}.html") for size, document in documents.items()}
        for _ in range(ROUNDS)
    ]
    for size, document in documents.items():
        page, stored = (folder / f"{size}.html").stat().st_size, len(json.dumps(document, indent=2))
        show(f"page of {size:,} nodes", f"{page / 1e6:.2f} MB, from {stored / 1e6:.2f} MB of JSON")
    worst = 0
    for what in rounds[0][SMALL]:
        small, large = (statistics.median(times[size][what] for times in rounds) for size in documents)
        show(what, f"{small:.2f} s and {large:.2f} s")
        worst = max(worst, large / small)
    return verdict("worst ratio", worst, TARGET)


with chromium.launched() as running, tempfile.TemporaryDirectory() as scratch:
    sys.exit(not measure(running, Path(scratch)))
