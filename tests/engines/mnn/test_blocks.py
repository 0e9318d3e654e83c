"""A block's baseline is MNN at its fastest setting that is right, with its images packed."""

import pytest

from mkb import load_task
from mkb.audit.baseline import BaselineCheck
from mkb.engines.mnn.blocks import convert_block
from mkb.engines.mnn.model_file import OpType, read_outline
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring, Options
from mkb.pipeline.running import DeviceStage
from mkb.tasks.tolerance import Tolerance


def small(task_id):
    task = load_task(task_id)
    return task.model_copy(update={"case": task.other_cases[0], "other_cases": ()})


@pytest.mark.parametrize(
    ("task_id", "operators"),
    [
        ("residual_blazeface", 3),  # The residual reads the input too.
        ("inverted_se_efficientnet_b0", 12),  # ReduceMean would unpack.
        ("c2f_yolov8n_backbone", 17),  # Split would unpack.
        ("add_rmsnorm_llama3", 2),
    ],
)
def test_a_block_is_fused_and_never_converts_its_layout(task_id, operators):
    task = small(task_id)
    ops = read_outline(convert_block(task, BuildStage().sandbox).model).ops

    assert OpType.CONVERT_TENSOR not in {op.type for op in ops}
    assert len([op for op in ops if op.inputs]) == operators
    assert BaselineCheck(Options()).of(task).problem is None


@pytest.mark.parametrize(
    ("task_id", "relative", "rung"),
    [
        ("inverted_fused_efficientnetv2_b0", 1e-4, 1),  # Winograd's small tiles.
        ("inverted_fused_efficientnetv2_b0", 1e-2, 0),
        ("ffn_gelu_deit_tiny", 1e-4, 1),  # GELU by erf.
        ("ffn_gelu_deit_tiny", 1e-2, 0),
    ],
)
def test_mnn_gives_up_only_the_speed_that_the_tolerance_forbids(task_id, relative, rung):
    task, building, device = load_task(task_id), BuildStage(), DeviceStage()
    task = task.model_copy(update={"case": task.case.model_copy(update={"tolerance": Tolerance(relative=relative)})})
    conversion = convert_block(task, building.sandbox)

    chosen = device.with_right_baseline(task, building.baseline_alone(conversion, device.device, Measuring()))

    assert chosen.conversion.model == (conversion, *conversion.fallbacks)[rung].model
