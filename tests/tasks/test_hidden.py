"""What the hidden draws keep of a task's promises, and what they vary."""

import numpy as np
import pytest

from mkb import load_task
from mkb.tasks import catalog
from mkb.tasks.hidden import hidden_draws
from tests.tasks.writing import make_task

SEEDS = range(4)


def drawn(task, name, kind="", *, beyond=False):
    """Returns that input in each hidden draw of that kind, over several seeds."""
    draws = (each for seed in SEEDS for each in hidden_draws(task, seed) if kind in each.kind and each.beyond == beyond)
    found = [each.inputs(task.case)[name] for each in draws]
    assert found
    return found


def stated(variable, values):
    allowed = np.zeros(values.shape, bool)
    for each in (variable.ordinary, *variable.edges):
        listed = np.array(each.values, variable.storage)
        allowed |= np.isin(values, listed) | (np.isnan(values) & np.isnan(listed).any())
        if each.share < 1:
            allowed |= (variable.storage(each.low) <= values) & (values <= variable.storage(each.high))
    return allowed.all()


@pytest.mark.sweep
def test_the_draws_that_decide_a_verdict_hold_only_stated_values_on_every_task_of_the_catalog():
    for seed, task in enumerate(map(load_task, catalog.listings())):
        deciding = [each for each in hidden_draws(task, seed) if not each.beyond]
        sums_integers = task.id == "reducesum_mask_areas"  # Values from one half of a range could overflow the sum.
        assert len(deciding) >= (1 if sums_integers else 3), task.id
        for each in deciding:
            inputs = each.inputs(task.case)
            assert all(stated(tensor, inputs[tensor.name]) for tensor in task.case.variables), (task.id, each.kind)


def test_a_seed_repeats_its_draws_and_another_has_others():
    task = load_task("topk_detector_queries")

    first, again, other = ([each.inputs(task.case)["X"].tobytes() for each in hidden_draws(task, n)] for n in (1, 1, 2))

    assert first == again
    assert not set(first) & set(other)


def test_floats_leave_their_step_and_stay_distinct():
    task = load_task("topk_detector_queries")

    for x in drawn(task, "X") + drawn(task, "X", beyond=True):
        assert np.unique(x).size == x.size
    assert all((x * 1024 % 1 != 0).mean() > 0.9 for x in drawn(task, "X", "low end"))
    assert all(0 < np.count_nonzero(x * 1024 % 1) <= 16 for x in drawn(task, "X", "close together"))


def test_values_come_in_other_orders_and_spreads():
    task = load_task("topk_detector_queries")

    assert all((np.diff(x) > 0).all() for x in drawn(task, "X", "rise"))
    assert all((np.diff(x) < 0).all() and x.min() > 3 for x in drawn(task, "X", "falling"))
    assert all(x.max() < -3 for x in drawn(task, "X", "low end"))
    assert all((np.histogram(x, 200, (-8, 8))[0] == 0).mean() > 0.5 for x in drawn(task, "X", "clusters"))


def test_indices_keep_their_range_and_name_no_place_twice_even_beyond_the_ranges():
    task = load_task("scatterelements_expert_gates")

    for indices in drawn(task, "indices") + drawn(task, "indices", beyond=True):
        assert 0 <= indices.min() <= indices.max() < 64
        assert np.diff(np.sort(indices)).all()


def test_boxes_keep_their_corners_in_order():
    for boxes in drawn(load_task("roialign_box_head"), "rois"):
        assert (boxes[:, :2] <= boxes[:, 2:]).all()


def test_coordinates_and_exponents_keep_their_step(tmp_path):
    power = make_task(tmp_path, "Pow", "X: {shape: [99], range: [-2, 2]}", "Y: {shape: [99], range: [1, 4], step: 1}")

    assert not any((grid * 4096 % 1).any() for grid in drawn(load_task("gridsample_flow_warp"), "grid"))
    assert not any((y % 1).any() for y in drawn(power, "Y") + drawn(power, "Y", beyond=True))


def test_an_integer_divisor_is_not_crowded_towards_zero(tmp_path):
    entries = (f"{name}: {{shape: [64], dtype: int32, range: [-1000000000, 1000000000]}}" for name in "AB")
    task = make_task(tmp_path, "Div", *entries)

    assert all(np.abs(b).min() > 1 for b in drawn(task, "B") + drawn(task, "B", beyond=True))


@pytest.mark.parametrize(
    ("task_id", "name", "expected"),
    [
        ("add_channel_bias", "A", {"inf", "-inf", "nan"}),
        ("argmax_next_token", "data", {"inf", "-inf"}),
        ("softmax_attention", "input", {"-inf"}),
        ("det_warp_jacobians", "X", set()),
    ],
)
def test_nan_and_infinities_come_only_where_the_answer_is_defined(task_id, name, expected):
    arrays = drawn(load_task(task_id), name, beyond=True)

    assert {str(value) for x in arrays for value in x[~np.isfinite(x)]} == expected


def test_a_pooling_that_gives_indices_gets_no_ties(tmp_path):
    path = tmp_path / "task.yaml"
    entry = "{id: t, attributes: {kernel_shape: [2]}, inputs: {X: {shape: [1, 2, 64], range: [-4, 4]}}, "
    entry += "outputs: [Y, Indices]}"
    path.write_text(f"{{operator: MaxPool, tasks: [{entry}]}}")

    assert all(np.unique(x).size == x.size for x in drawn(load_task(path), "X"))
