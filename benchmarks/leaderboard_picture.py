"""Makes docs/images/leaderboard.png from real evaluations on this machine: python -m benchmarks.leaderboard_picture

One team runs the library and another submits plain loops, on the tasks that have a plain loop.
"""

import argparse
import tempfile
from pathlib import Path

from mkb import Client, Kernel
from tests.farm.rig import Farm
from tests.support import ROOT, wait_until
from tests.web.chromium import chromium, sign_in

PICTURE = ROOT / "docs/images/leaderboard.png"
PLAIN = {path.stem: path for path in (ROOT / "benchmarks/plain").glob("*.cpp")}


def compete(farm: Farm, tasks: list[str]) -> None:
    library, plain = (Client(farm.url, farm.new_team(name)) for name in ("Kernel library", "Plain loops"))
    for job in [plain.submit(task, Kernel.load(PLAIN[task])) for task in tasks]:
        assert plain.wait(job).status == "correct"
    assert library.wait(library.start_run("library", tasks)).state == "done"
    unsettled = "SELECT 1 FROM jobs WHERE scored_at IS NULL UNION SELECT 1 FROM bests WHERE stale OR challenger > 0"
    wait_until(lambda: not farm.sql(unsettled), seconds=3600)


def photograph(farm: Farm) -> None:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.goto(farm.url)
        sign_in(page, farm.token)
        box = page.locator("#categories").bounding_box()
        page.set_viewport_size({"width": 1400, "height": round(box["y"] + box["height"]) + 14})
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=sorted(PLAIN), help="by default, all that have plain loops")
    tasks = parser.parse_args().tasks
    with tempfile.TemporaryDirectory() as folder, Farm(Path(folder)) as farm:
        compete(farm.start("api"), tasks)
        photograph(farm)
    print(f"Saved {PICTURE.relative_to(ROOT)}")
