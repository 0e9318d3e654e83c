import re
import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.system
@pytest.mark.usefixtures("postgres", "broker")  # For their skips. The script starts its own.
def test_the_load_benchmark_reports_every_figure_on_a_small_farm():
    sizes = ["--queued=40", "--done=40", "--submissions=16", "--samples=3"]

    ran = subprocess.run(
        [sys.executable, "-m", "benchmarks.farm_load", *sizes], cwd=ROOT, capture_output=True, text=True, check=False
    )

    # Whether it meets its goals is a matter of time, which no test judges.
    assert re.findall(r"^(\w+).*\(goal: ", ran.stdout, re.M) == ["submissions", "claiming", "listing"], ran.stderr
