from dataclasses import replace

import numpy as np
import pytest

from mkb import Kernel, load_task
from mkb.frozen import digest
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage, plan_for
from mkb.tasks.inputs import Draw, inputs_for, keys, sample
from mkb.tasks.precision import at_precision
from mkb.tasks.task import Distribution, Tensor
from tests.support import DATA
from tests.tasks.writing import make_task


def drawn(shape, dtype="float32", key=1, **distribution):
    return sample(Tensor(name="x", dtype=dtype, shape=shape), Distribution(**distribution), key)


@pytest.fixture(scope="module")
def stages(home):
    return BuildStage(), DeviceStage()


@pytest.mark.parametrize(
    "entries",
    [
        [
            "{shape: [37, 4], range: [-3.3, 7.1], edges: [{range: [1e-30, 1e30]}]}",
            "{shape: [37, 4], range: [-1, 1], step: 0.1, values: [-0.0, nan, inf], share: 0.3}",
            "{shape: [37, 4], range: [0, 400], boxes: true, edges: [{values: [0, -0.0, 5, nan]}]}",
            "{shape: [37, 4], range: [-0.7, 9], step: 0.1, distinct_along: 0}",
        ],
        [
            "{shape: [3, 5, 7], dtype: int64, range: [-1000000000, 1000000000], edges: [{values: [-2147483648]}]}",
            *(f"{{shape: [3, 5, 7], range: [-2, 8], distinct_along: {axis}}}" for axis in range(3)),
        ],
        ["{shape: [1001], dtype: bool}"],
        ["{shape: [3, 7001], range: [-8, 8]}", "{shape: [1, 7001], values: [-0.0, 2, inf]}"],
        ["{shape: [3, 67], dtype: int8, edges: [{values: [-128, 127]}]}"],
        ["{shape: [3, 67], dtype: uint8, range: [3, 250]}"],
    ],
    ids=["floats", "integers", "booleans", "long", "int8", "uint8"],
)
def test_the_target_draws_the_same_bits_as_the_judge(entries, stages, tmp_path):
    check_draws(entries, *stages, Measuring(), tmp_path)


def test_the_target_rounds_to_the_same_halves_as_the_judge(stages, simulator, tmp_path):
    entries = [
        "{shape: [999, 4], range: [-3.3, 7.1], edges: [{range: [-0.0002, 0.0002]}, {range: [1e-30, 1e30]}]}",
        "{shape: [37, 4], range: [1, 1.01], step: 0.00048828125, values: [-0.0, inf], share: 0.3}",  # Half are ties.
    ]
    check_draws(entries, stages[0], DeviceStage("sim:cortex-a715"), Measuring(precision="fp16"), tmp_path)


def check_draws(entries, builder, device, options, tmp_path):
    task = make_task(tmp_path, "Concat", *(f"x{n}: {entry}" for n, entry in enumerate(entries)), attributes="axis: 0")
    task = at_precision(task, options.precision)
    built = builder.build(task, Kernel.from_source((DATA / "join.cpp").read_text()), device.device, options)
    # The kernel only copies, so it also serves for the draws that an operator which accumulates would get.
    for seed, operator in enumerate(["Concat", "Concat", "Concat", "Einsum"]):
        plan = replace(plan_for(task.model_copy(update={"operator": operator}), built, seed), checks_only=True)
        seen = device.observe(plan, built).cases[0].kernel
        calls, hidden = (*seen.checks, *seen.beyond), {each.draw: each.inputs(task.case) for each in plan.hidden}
        assert {call.draw.edge for call in calls} == set(range(task.case.edge_count + 1 + len(hidden)))
        for call in calls:
            inputs = hidden.get(call.draw) or inputs_for(task.case, call.draw)
            assert call.outputs[0] == b"".join(array.tobytes() for array in inputs.values()), (seed, call.draw)


def test_the_generator_never_changes():
    """A task's hash covers its distributions. Stored seeds also count on how values are drawn from them."""
    tasks = map(load_task, ["round_fake_quantize", "roialign_box_head", "scatterelements_expert_gates"])
    draw = Draw(keys(0, "pinned", 1)[0])
    arrays = (array for task in tasks for array in inputs_for(task.case, draw).values())
    assert digest(*(array.tobytes() for array in arrays))[:16] == "b7719c0734a36e31"


def test_values_fill_their_range_evenly():
    counts, _ = np.histogram(drawn([100_000], low=-3, high=5), bins=10, range=(-3, 5))
    assert counts.sum() == 100_000
    assert np.abs(counts - 10_000).max() < 400


def test_steps_and_integers_reach_both_ends():
    assert set(drawn([1000], low=-1, high=1, step=0.5)) == {-1, -0.5, 0, 0.5, 1}
    assert set(drawn([1000], "int64", low=-1, high=2)) == {-1, 0, 1, 2}


def test_listed_values_take_their_share():
    values = drawn([100_000], low=0, high=1, values=[7, np.inf], share=0.2)
    assert [(values == 7).mean(), np.isinf(values).mean()] == pytest.approx([0.1, 0.1], abs=0.005)


def test_the_inputs_of_a_call_and_of_the_next_are_unrelated():
    case = load_task("mul_swiglu_gate").case
    arrays = [array.ravel() for key in keys(0, "test", 2) for array in inputs_for(case, Draw(key)).values()]
    assert np.abs(np.corrcoef(arrays) - np.eye(4)).max() < 0.02


@pytest.mark.parametrize("axis", range(3))
def test_distinct_values_never_repeat_along_their_axis(axis):
    values = drawn([6, 7, 8], "int32", low=-2, high=6, distinct_along=axis)
    assert np.diff(np.sort(values, axis), axis=axis).all()
    assert set(values.take(0, axis).flat) == set(range(-2, 7))


@pytest.mark.parametrize("edge", [0, 1])
def test_a_scatter_without_a_reduction_writes_no_place_twice(edge, tmp_path):
    task = make_task(tmp_path, "ScatterElements", "data: [9, 5]", "indices: [9, 5]", "updates: [9, 5]")
    indices = inputs_for(task.case, Draw(3, edge))["indices"]
    assert np.sort(indices % 9, axis=0).T.tolist() == [list(range(9))] * 5
    assert ((indices < 0) == edge).all()


def test_boxes_have_their_corners_in_order():
    x1, y1, x2, y2 = inputs_for(load_task("roialign_box_head").case, Draw(3))["rois"].T
    assert (x1 < x2).all()
    assert (y1 < y2).all()
