import importlib.metadata

import pytest

from mkb import LocalEvaluator, MkbError, load_task
from mkb.engines.registry import engine_named, installed_for
from mkb.pipeline.building import BuildStage
from mkb.pipeline.conditions import check_suits
from mkb.pipeline.options import Measuring
from mkb.system.sandbox import ALL_GUARDS
from mkb.targets import emulator
from mkb.targets.cpu import host_device
from tests.engines.alone import on_the_clock, run_baseline
from tests.support import DATA

needs_ncnn = pytest.mark.skipif("ncnn" not in installed_for(host_device().platform), reason="needs the extra ncnn")


@needs_ncnn
@pytest.mark.parametrize("threads", [1, 2])
def test_it_is_right_and_sandboxed_on_a_batch_of_packed_images(threads):
    baseline = run_baseline(load_task(DATA / "small_conv.yaml"), engine="ncnn", threads=threads)

    assert on_the_clock(baseline) == ["Convolution"]
    assert baseline.guards == ALL_GUARDS


@needs_ncnn
@pytest.mark.parametrize("name", ["reducesum_token_pooling", "pad_same_stride_2"])
def test_what_pnnx_misreads_is_respelled(name):
    task = load_task(name)
    run_baseline(task.model_copy(update={"case": task.other_cases[0]}), engine="ncnn")


@needs_ncnn
@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("greater_score_threshold", "its layers give only floats, and C is bool"),
        ("qgemm_classifier", "no quantized graph"),
        ("det_warp_jacobians", "no layer of ncnn's for Det"),
    ],
)
def test_a_task_that_it_cannot_convert_gets_the_reason(name, reason):
    conversion = engine_named("ncnn").convert(load_task(name), BuildStage().sandbox)

    assert conversion.model is None
    assert reason in conversion.problem


def test_without_its_wheels_it_gives_the_install_line_and_is_not_among_the_best(monkeypatch):
    def distribution(name, real=importlib.metadata.distribution):
        return real("no such package" if name in ("ncnn", "pnnx") else name)

    monkeypatch.setattr(importlib.metadata, "distribution", distribution)

    with pytest.raises(MkbError, match=r"pip install --no-deps ncnn==\S+ pnnx=="):
        LocalEvaluator(engine="ncnn")
    assert "ncnn" not in LocalEvaluator(engine="best").conditions.engine_release


def test_a_simulated_core_refuses_it_with_the_reason():
    with pytest.raises(MkbError, match="only a Python module"):
        check_suits(emulator.DEVICE.model_copy(update={"timing": "estimated"}), Measuring(engine="ncnn"))
