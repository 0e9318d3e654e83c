"""Whole models and exports on a simulated core."""

import json
import re

import pytest

from tests.optimize.models import check_app
from tests.support import RELU, RELU_TASK, mkb, relu_source

ON_SIM = ("--target", "sim:cortex-a715")

pytestmark = [pytest.mark.system, pytest.mark.usefixtures("mnn_tree", "arm_mnn", "without_regions")]


def test_a_model_is_tuned_by_estimates_and_no_figure_is_a_time(optimize, phases_file, tmp_path):
    printed = optimize(phases_file, "--shape", "frames=32", "--spots", 1, *ON_SIM, "--out", tmp_path)

    result = json.loads((tmp_path / "report.json").read_text())
    assert (result["status"], result["outputs_match"], result["conditions"]["timing"]) == ("faster", True, "estimated")
    assert result["speedup"] == pytest.approx(result["before_cycles"] / result["after_cycles"])
    assert (result["before_us"], result["after_us"], result["speedup_interval"]) == (None, None, None)
    hottest = result["profile"][0]
    assert (hottest["operators"], hottest["us"]) == ("Atan", None)
    assert hottest["instructions"] > 2 * 32 * 32 * 10, "MNN calls atanf for each element"
    assert [(each["threads"], each["us"], bool(each["cycles"])) for each in result["settings"]] == [(1, None, True)] * 2
    page = (tmp_path / "report.html").read_text().partition("</style>")[2]
    for text in (printed, page):
        assert "x (estimated)" in text
        assert not re.search(r"\d [um]s\b", text)


def test_at_fp16_both_models_run_at_low_precision_and_an_arm_app_runs_the_result(
    optimize, phases_file, arm_project, tmp_path
):
    optimize(phases_file, "--shape", "frames=32", "--spots", 1, *ON_SIM, "--precision", "fp16", "--out", tmp_path)

    result = json.loads((tmp_path / "report.json").read_text())
    assert (result["status"], result["conditions"]["precision"]) == ("faster", "fp16")
    assert min(result["error_before"], result["error_after"]) > 1e-4, "fp32 would be closer"
    assert {each["precision"]: each["speedup"] for each in result["settings"]}["low"] == 1
    assert "Precision_Low" in (tmp_path / "export/README.md").read_text()

    app = arm_project.build(tmp_path, "export")
    check_app(app, phases_file, 32, within=2e-2, kernels_run=True, LOW_PRECISION="1")
    check_app(app, phases_file, 32, within=1e-4, kernels_run=False)


def test_an_export_is_checked_on_several_threads_under_plain_qemu(tmp_path):
    (tmp_path / "k.cpp").write_text(relu_source(f"{RELU} y[0] += op.threads() - 1;"))

    refused = mkb("export", RELU_TASK, tmp_path / "k.cpp", *ON_SIM, "--out", tmp_path / "out")

    assert refused.returncode == 1, refused.stderr
    assert "relu_small: on 3 threads, " in refused.stdout
