"""Conversions into and out of MNN's packed layout are off the clock, for the baseline and for the mnn form."""

import pytest

from mkb import Kernel, load_task
from mkb.engines.mnn.edges import convert_for_timing
from mkb.kernels.library import kernel_for, library_kernel
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage
from tests.engines.mnn.form.kernels import HERE
from tests.tasks.writing import make_task


@pytest.mark.parametrize(
    ("name", "timed"),
    [
        ("maxpool_resnet_stem", {"Pooling"}),
        ("conv_stem_3x3", {"Convolution"}),  # Three channels, so most of a pack is padding.
        ("conv_1d_depthwise_causal", {"ConvolutionDepthwise"}),  # Behind an Unsqueeze.
        ("gemm_gpt2_projection", {"Convolution"}),  # Between two Reshapes, with the rows as the batch.
        ("gemm_classifier", {"Convolution"}),  # One row.
        ("roialign_box_head", {"ROIAlign"}),  # Only one of its three inputs is packed.
    ],
)
def test_the_baseline_is_right_and_times_only_its_operator(evaluator, name, timed):
    task = load_task(name).model_copy(update={"other_cases": ()})
    result = evaluator.evaluate(task, kernel_for(task))
    assert (result.status, result.baseline_problem) == ("correct", None)
    assert result.baseline_operators.keys() == timed


def test_a_batch_with_a_partial_block_of_channels_is_packed_as_mnn_packs_it(evaluator, tmp_path):
    task = make_task(tmp_path, "MaxPool", "X: [2, 11, 5, 7]", attributes="kernel_shape: [2, 2]")
    result = evaluator.evaluate(task, library_kernel("MaxPool"))
    assert (result.status, result.baseline_problem, result.baseline_operators) == ("correct", None, {"Pooling": 1})


@pytest.mark.parametrize(
    ("name", "packed"),
    [
        ("conv_grouped_3x3", {"X", "Y"}),
        ("instancenorm_style_transfer", {"output"}),  # MNN normalises it row-major, and scales it packed.
        ("gemm_lora_update", {"A"}),  # The product is unpacked for the sum, which is not at an edge.
        ("transpose_attention_heads", set()),
    ],
)
def test_only_what_mnn_converts_at_an_edge_arrives_packed(name, packed):
    assert convert_for_timing(load_task(name), BuildStage().sandbox).packed.keys() == packed


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("prelu_mobilefacenet", "packed_prelu.cpp"),
        ("instancenorm_style_transfer", "packed_transforms.cpp"),
        ("gemm_lora_update", "packed_transforms.cpp"),
    ],
)
@pytest.mark.usefixtures("mnn_tree")
def test_the_mnn_form_gets_packed_tensors_too_and_a_portable_kernel_would_not(name, source):
    task, device = load_task(name).model_copy(update={"other_cases": ()}), DeviceStage()
    built = BuildStage().build(task, Kernel.load(HERE / source), device.device, Measuring(form="mnn", timeout=30))

    result = device.evaluate(task, built, 1, budget_ns=0)

    assert result.status == "correct", result.message
    # Its session no longer converts, so with row-major tensors, which are all that a portable kernel gets, it is wrong.
    as_portable = built.model_copy(update={"options": Measuring(form="portable", timeout=30)})
    assert device.evaluate(task, as_portable, 1, budget_ns=0).status == "wrong_result"
