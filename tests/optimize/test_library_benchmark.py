import csv
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support import ROOT


@pytest.mark.system
def test_the_benchmark_gives_the_speedup_over_mnn_and_over_the_best_engine(tmp_path):
    tasks = ["greater_score_threshold"]
    command = [sys.executable, ROOT / "benchmarks/library.py", *tasks, "--out", tmp_path]

    subprocess.run(command, check=True, capture_output=True)

    rows = list(csv.DictReader((tmp_path / "library.csv").read_text().splitlines()))
    assert {
        row["task"] for row in rows if row["over_mnn"] and float(row["over_best"]) <= float(row["over_ort"])
    } == set(tasks)
    assert len(ElementTree.parse(tmp_path / "library.svg").findall(".//{*}g/{*}circle")) == 2 * len(tasks)
