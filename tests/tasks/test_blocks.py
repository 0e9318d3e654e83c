"""The suite of blocks: its tasks, their audit, and what is shown of them."""

import pytest

from mkb import load_task
from mkb.audit.task import probe_task
from mkb.graphs.lookup import load_tasks
from mkb.tasks import catalog, lock
from mkb.tasks.precision import at_precision
from mkb.training.splits import held_out_ids, is_held_out
from tests.support import mkb_json
from tests.tasks.test_graph_files import loaded


@pytest.fixture(scope="module")
def tasks():
    return load_tasks(catalog.listings(catalog.BLOCKS))


def small(task):
    return task.model_copy(update={"case": task.other_cases[0], "other_cases": ()})


def failures(task):
    return {name: probe.note for name, probe in probe_task(task).items() if probe.outcome == "fail"}


def test_no_block_has_changed_under_its_version(tasks):
    assert not lock.changed(tasks, catalog.BLOCKS), "raise the version, and record it with mkb.tasks.lock"


def test_every_block_is_a_graph_with_small_other_shapes(tasks):
    assert len(tasks) >= 40
    assert {task.category for task in tasks} == set(catalog.BLOCKS.categories)
    for task in tasks:
        assert task.about
        assert len({case.shapes() for case in (task.case, *task.other_cases)}) >= 3, task.id
        assert all(sum(tensor.size for tensor in case.inputs) < 50_000 for case in task.other_cases), task.id


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("task_id", ["residual_blazeface", "step_smollm2_attention", "add_layernorm_distilbert"])
def test_a_block_passes_the_audit(task_id, precision):
    assert failures(at_precision(load_task(task_id), precision)) == {}


def test_a_causal_mask_counts_as_read_though_no_nudge_changes_it():
    assert failures(small(load_task("attention_clip_text_causal"))) == {}


def test_an_activation_that_the_tolerance_cannot_see_fails_the_audit(tmp_path):
    text = """
    nodes: ["sum = Conv(x, w)", "y = LeakyRelu(sum, alpha=0.99)"]
    inputs: {x: [1, 8, 9, 9], w: {shape: [8, 8, 1, 1], weights: true}}
    tasks: [id: mine]
    """
    task = loaded(tmp_path, text)
    assert failures(task) == {}
    assert "sum passes in place of `y = LeakyRelu" in failures(at_precision(task, "fp16"))["skipped"]


def test_halves_need_the_room_that_uneven_answers_get():
    task = at_precision(load_task("attention_dinov2_small_core"), "fp16").model_copy(update={"other_cases": ()})
    even = task.case.model_copy(update={"tolerance": task.case.tolerance.model_copy(update={"absolute": 0})})
    assert failures(task) == {}
    assert failures(task.model_copy(update={"case": even})).keys() == {"halves"}


def test_a_description_gives_each_nodes_shape_and_short_constants():
    description = load_task("add_rmsnorm_qwen2").describe()
    assert "\n  mean = ReduceMean(squares, mean_1)  # [1, 128, 1]; mean_1 is [-1]\n" in description


@pytest.mark.parametrize(("split", "count"), [("tasks", 10), ("operators", 29)])
def test_a_split_lists_every_block_that_it_holds_out_under_any_name(tasks, split, count):
    held_out = tuple(task.id for task in tasks if is_held_out(task.model_copy(update={"id": "renamed"}), split))
    assert held_out == held_out_ids(split, catalog.BLOCKS)
    assert len(held_out) == count


def test_the_two_sides_of_the_split_make_up_the_suite():
    train, test = (mkb_json("train", "tasks", side, "--suite", "blocks") for side in ("train", "test"))
    assert sorted([*train, *test]) == sorted(catalog.listings(catalog.BLOCKS))
    assert {catalog.all_listings()[task].category for task in test} == set(catalog.BLOCKS.categories)
