"""`--engine best` times every installed engine that gets a task right, and scores against the fastest."""

import pytest

from mkb import LocalEvaluator, MkbError, load_task
from mkb.compiler.device import Device
from mkb.engines.registry import installed_for
from mkb.judge.best import against_best
from mkb.kernels.library import find_kernel
from mkb.pipeline.conditions import are_current, as_kernels_see, check_suits, conditions_of
from mkb.pipeline.options import Measuring
from mkb.reports.verdict import describe
from mkb.services.api.web.rendering import _templates
from tests.support import RELU_TASK, mkb, relu_kernel, relu_task

WIDE = Device(arch="x86_64", model="Some PC", features=("avx2", "avx512f"), engines=("mnn", "onnxruntime"))


@pytest.fixture(scope="module")
def best(home):
    return LocalEvaluator(engine="best")


@pytest.fixture(scope="module")
def result(best):
    return best.evaluate(relu_task(), relu_kernel())


def test_the_speedup_is_the_least_over_any_engine_and_names_that_engine(best, result):
    fastest = min(result.baselines, key=lambda each: each.speedup)

    assert tuple(each.engine for each in result.baselines) == installed_for(best.device.platform)
    assert (result.baseline_engine, result.speedup, result.baseline_us) == (fastest.engine, fastest.speedup, fastest.us)
    assert f"as fast as {fastest.title}, the fastest engine" in result.message
    assert (result.conditions, result.task_hash, result.general) == (best.conditions, relu_task().hash, True)
    assert all(f"\n  {each.title} " in describe(result, relu_kernel(), None) for each in result.baselines)


def test_the_page_of_a_verdict_shows_every_engine_and_marks_the_fastest(result):
    page = str(_templates().get_template("verdict.html.j2").module.speed(result))

    assert f"Speedup over {result.engine_title}" in page
    assert all(f"<td>{each.title}</td>" in page for each in result.baselines)
    assert page.count("The fastest") == 1


def test_an_engine_with_no_baseline_gives_its_reason_and_another_engine_counts(best):
    task = load_task("argmax_last_on_ties").model_copy(update={"other_cases": ()})

    result = best.evaluate(task, find_kernel(task))

    assert result.baselines[0].problem.startswith("MNN")
    assert (result.baseline_problem, result.baseline_engine) == (None, "onnxruntime")


def test_a_kernel_that_fails_beside_any_engine_has_failed(result):
    crashed = result.model_copy(update={"status": "crashed", "speedup": None})

    assert against_best([result, crashed], result.conditions).status == "crashed"


def test_the_set_of_engines_is_a_condition():
    options = Measuring(engine="best")
    two, three = (
        conditions_of(WIDE.model_copy(update={"engines": WIDE.engines + more}), options, "gcc")
        for more in ((), ("ncnn",))
    )

    assert two != three
    assert are_current(two)
    assert not are_current(two.model_copy(update={"engine_release": "MNN 3.6.1, ONNX Runtime 1.22.0"}))


def test_a_kernel_may_use_what_any_of_the_engines_may_and_each_sides_sets_are_recorded(best, result):
    assert "avx512f" in as_kernels_see(WIDE, Measuring(engine="best")).features
    mnn, onnxruntime = result.baselines[:2]
    assert result.instruction_sets == onnxruntime.instruction_sets
    assert not any(name.startswith("avx512") for name in mnn.instruction_sets)


def test_a_farms_device_that_lacks_an_engine_gives_the_install_line():
    with pytest.raises(MkbError, match=r"the worker of Some PC lacks ncnn; there, run `pip install --no-deps ncnn=="):
        check_suits(WIDE, Measuring(engine="ncnn"))


def test_it_hosts_no_kernel():
    with pytest.raises(MkbError, match="need --engine mnn"):
        LocalEvaluator(engine="best", form="mnn")


def test_a_runs_report_names_the_fastest_engine(tmp_path):
    ran = mkb("run", "--solver", "library", "--tasks", RELU_TASK, "--engine", "best", "--out", tmp_path / "run")

    assert ran.returncode == 0, ran.stderr
    assert "The fastest engine was " in ran.stdout
    assert "the best of (MNN" in ran.stdout
