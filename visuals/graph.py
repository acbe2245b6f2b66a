"""Make graph.png from the demo's invented notes: `python -m visuals.graph`.

It needs playwright, and `chromium` on PATH.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from demo.home import build, environment

PICTURE = Path(__file__).with_suffix(".png")
ENTITIES = [
    (
        "save",
        "Approves every change to returns.",
        "--about",
        "Logistics",
        "--entity-type",
        "team",
        "--everywhere",
    ),
    (
        "save",
        "Collects parcels at 16:00.",
        "--about",
        "Parcelo",
        "--entity-type",
        "company",
        "--everywhere",
    ),
    ("save", "Parcelo quotes shipping in cents.", "-p", "checkout"),
    ("link", "Logistics", "negotiates with", "Parcelo", "--everywhere"),
    ("save", "Ask Logistics before changing the chart of accounts.", "-p", "ledger"),
    ("save", "Parcelo rejects labels without a weight.", "-p", "warehouse"),
]


def write_page(home):
    page = home / "graph.html"
    for arguments in (*ENTITIES, ("graph", "--no-open", "-o", page)):
        command = [sys.executable, "-m", "crossmem", *arguments]
        subprocess.run(
            command, cwd=home, env=environment(home), check=True, stdout=subprocess.DEVNULL
        )
    return page


def photograph(path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), chromium_sandbox=os.geteuid() != 0
        )
        page = browser.new_page(viewport={"width": 1280, "height": 760}, device_scale_factor=1.5)
        page.goto(path.as_uri())
        page.wait_for_selector("#map[aria-busy=false]")
        page.screenshot(path=PICTURE)
        browser.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        photograph(write_page(build(folder)))
