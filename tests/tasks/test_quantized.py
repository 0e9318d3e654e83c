"""The quantized suite, and the tolerances that follow from a quantized graph."""

import platform
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

from mkb import MkbError, load_task
from mkb.compiler.device import Device
from mkb.graphs.lookup import load_tasks
from mkb.judge.compare import compare
from mkb.pipeline.conditions import conditions_of
from mkb.reports.tables import comparable_groups
from mkb.runs.folder import RunFolder
from mkb.runs.metrics import report_on
from mkb.runs.records import Manifest
from mkb.runs.settings import Settings
from mkb.services.api.task_json import task_from_json
from mkb.tasks import catalog, lock
from mkb.tasks.hidden import hidden_draws
from mkb.tasks.inputs import Draw, inputs_for
from mkb.tasks.precision import at_precision
from mkb.tasks.reference import Reference, Session
from mkb.tasks.saturation import with_unsigned_weights
from mkb.tasks.tolerance import Tolerance
from mkb.training.splits import held_out_ids, training_ids
from tests.support import mkb, mkb_json
from tests.tasks.test_graph_files import loaded

ONE_LEVEL = Tolerance(absolute=1, inexact_share=0.1)


@pytest.fixture(scope="module")
def tasks():
    return {task.id: task for task in load_tasks(catalog.listings(catalog.QUANTIZED))}


def constants(case):
    return {tensor.name: tensor.unpack(tensor.data) for tensor in case.inputs[1:]}


def test_no_task_has_changed_under_its_version(tasks):
    assert not lock.changed(tasks.values(), catalog.QUANTIZED), "raise the version, and record it with mkb.tasks.lock"


def test_the_suite_has_four_families_and_shares_no_name_with_another(tasks):
    assert len(tasks) >= 24
    assert {task.category for task in tasks.values()} == set(catalog.QUANTIZED.categories)
    assert sum(len(catalog.listings(suite)) for suite in catalog.SUITES.values()) == len(catalog.all_listings())
    assert not set(catalog.QUANTIZED.categories) & set(catalog.OPERATORS.categories)
    for task in tasks.values():
        assert task.about
        assert task.operator == catalog.all_listings()[task.id].operator
        assert len({case.shapes() for case in (task.case, *task.other_cases)}) >= 3, task.id


def test_requantized_outputs_use_their_range_and_seldom_pass_it(tasks):
    for task in (task for task in tasks.values() if not task.case.results[0].is_float):
        (y,) = Reference(task.onnx, task.case.variables).outputs(inputs_for(task.case, Draw(1)))
        assert int(y.max()) - int(y.min()) > 180, task.id
        assert (y == 127).mean() < 0.01, task.id
        # A folded Relu clips about half the values.
        assert (y == -128).mean() < (0.6 if constants(task.case)["y_zero"] == -128 else 0.01), task.id


@pytest.mark.parametrize(
    ("task_id", "groups", "axis", "highest"),
    [
        ("qconv_depthwise_3x3", (144, 9), 1, 127),
        ("qmatmul_attention", (384, 384), 0, 127),
        ("qgemm_classifier", (1000, 1280), 1, 127),
        ("dynamic_attention", (384, 384), 0, 127),
        ("int8_prefill_down", (-1, 64, 576), 1, 127),
        ("int4_decode_down", (-1, 32, 576), 1, 7),
    ],
)
def test_the_weights_under_each_scale_reach_the_highest_level(tasks, task_id, groups, axis, highest):
    sizes = np.abs(constants(tasks[task_id].case)["w"].astype(int)).reshape(groups)
    assert (sizes.max(axis) == highest).all()
    assert np.median(sizes) < highest / 2  # As they would not be, were they uniform.


def test_a_bias_has_the_scale_of_its_sum(tasks):
    given = constants(tasks["qconv_stem_3x3"].case)
    assert np.array_equal(given["b_scale"], given["x_scale"] * given["w_scale"])


def test_a_requantized_output_may_be_one_level_off_but_not_often():
    want = np.arange(-100, 100, dtype=np.int8)

    def off(count, levels):
        return compare(0, want + np.int8(levels) * (np.arange(200) < count), want, 50, ONE_LEVEL)

    assert off(20, 1) is off(20, -1) is None
    assert off(1, 2).wrong == 1
    assert (off(30, 1).wrong, off(30, 1).allowed) == (30, 0)
    assert "round to the nearest level" in off(30, 1).pattern


WEIGHTS = """
inputs:
  x: {shape: [2, 2], range: [-1, 127]}
  w: {dtype: int8, data: [[3, 1], [4, 1]]}
  scale: {data: [2, 5]}
tasks: [id: mine]
"""
DEQUANTIZED = "real = DequantizeLinear(w, scale)"
DYNAMIC = (
    "q, step, zero = DynamicQuantizeLinear(x)",
    "sums = MatMulInteger(q, w, zero)",
    'real = Cast(sums, to="float32")',
    "both = Mul(scale, step)",
    "y = Mul(both, real)",
)
ROUNDED = ("p = MatMul(x, real)", "q = QuantizeLinear(p, scale)")


@pytest.mark.parametrize(
    ("nodes", "absolute", "share"),
    [
        # The step is 1, the longest column is [6, 8], and a rounding error's deviation is the step over root 12.
        ((DEQUANTIZED, "y = MatMul(x, real)"), 7 * 10 / 12**0.5, 1),
        ((DEQUANTIZED, "p = MatMul(x, real)", "y = Relu(p)"), 7 * 10 / 12**0.5, 1),
        ((DEQUANTIZED, "y = Gemm(x, real, transB=1, alpha=2.0)"), 7 * 2 * 89**0.5 / 12**0.5, 1),
        (DYNAMIC, 7 * 10 * np.hypot(1, 128 / 255) / 12**0.5, 1),
        ((DEQUANTIZED, *ROUNDED), 1, 0.1),
        ((DEQUANTIZED, *ROUNDED, "y = DequantizeLinear(q, scale)"), 5, 0.1),
        ((DEQUANTIZED, "p = Add(x, real)", "y = QuantizeLinear(p, scale)"), 1, 1),
        ((DEQUANTIZED, "y = Mul(x, real)"), 0, 1),
        ((DEQUANTIZED, "p = MatMul(x, real)", "y = Sin(p)"), 0, 1),
    ],
)
def test_the_tolerance_follows_from_the_graph(tmp_path, nodes, absolute, share):
    tolerance = loaded(tmp_path, "nodes:\n" + "".join(f"  - {node}\n" for node in nodes) + WEIGHTS).case.tolerance
    assert (tolerance.absolute, tolerance.inexact_share) == (pytest.approx(absolute, rel=0.005), share)


def test_hidden_draws_vary_the_values_and_keep_to_the_range_that_the_tolerance_rests_on(tasks):
    for task in (tasks["qmatmul_attention"], tasks["dynamic_attention"], tasks["int4_decode_down"]):
        stated, draws = task.case.variables[0].ordinary, hidden_draws(task, 0)
        drawn = [draw.inputs(task.case)["x"] for draw in draws]
        assert all(stated.low <= x.min() and x.max() <= stated.high for x in drawn)
        assert any(x.max() <= 0 for x in drawn)
        assert any(x.min() >= 0 for x in drawn)


PAIRS_OVERFLOW = (
    '<ir_version: 9, opset_import: ["": 20]> '
    "g (uint8[4, 64] a, int8[64, 16] b) => (int32[4, 16] y) { y = MatMulInteger(a, b) }"
)


def test_unsigned_weights_change_no_answer():
    model = onnx.parser.parse_model(PAIRS_OVERFLOW).SerializeToString()
    random = np.random.default_rng(0)
    a, b = random.integers(0, 256, (4, 64), np.uint8), random.integers(-128, 128, (64, 16), np.int8)

    assert with_unsigned_weights(model) != model
    assert np.array_equal(Session(model).run({"a": a, "b": b})[0], a.astype(int) @ b)


@pytest.mark.system
def test_the_reference_does_not_saturate_on_a_cpu_without_vnni():
    if platform.machine() != "x86_64" or not (qemu := shutil.which("qemu-x86_64")):
        pytest.skip("needs qemu-x86_64 on x86")
    script = (
        "import sys, numpy as np, onnx.parser; from mkb.tasks.reference import Session;"
        "feeds = {'a': np.full((4, 64), 255, np.uint8), 'b': np.full((64, 16), 127, np.int8)};"
        "print(Session(onnx.parser.parse_model(sys.argv[1]).SerializeToString()).run(feeds)[0].min())"
    )
    command = [qemu, "-cpu", "Haswell", sys.executable, "-c", script, PAIRS_OVERFLOW]
    assert int(subprocess.run(command, capture_output=True, check=True).stdout) == 255 * 127 * 64


def test_fp16_is_refused_with_the_reason(tasks, tmp_path):
    with pytest.raises(MkbError, match=r"int4_decode_down is quantized.*leave out --precision fp16"):
        at_precision(tasks["int4_decode_down"], "fp16")
    run = mkb(
        "run", "--solver", "library", "--tasks", "qgemm_classifier", "--precision", "fp16", "--out", tmp_path / "r"
    )
    assert (run.returncode, "is quantized" in run.stderr, (tmp_path / "r").exists()) == (2, True, False)


def test_the_command_lists_one_suite(tasks):
    assert [task["id"] for task in mkb_json("tasks", "list", "--suite", "quantized")] == list(tasks)
    assert "add --suite quantized" in mkb("tasks", "list", "--category", "block_matrix").stderr


@pytest.mark.parametrize("command", ["tasks list", "tasks audit", "run --solver library --out r"])
def test_an_unknown_suite_is_refused_with_the_choices(command, tmp_path):
    result = mkb(*command.split(), "--suite", "models", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (
        2,
        "error: there is no suite 'models'; choose one of operators, blocks, quantized\n",
    )


def test_a_farm_takes_an_uploaded_graph_and_derives_the_same_tolerance(tasks):
    task = tasks["int4_decode_down"]
    small = task.model_copy(update={"case": task.other_cases[0], "other_cases": ()})
    loose = small.model_copy(update={"case": small.case.model_copy(update={"tolerance": Tolerance(absolute=99)})})

    assert task_from_json(small.model_dump_json().encode()).hash == small.hash
    with pytest.raises(MkbError, match="does not agree with its own ONNX"):
        task_from_json(loose.model_dump_json().encode())


def test_a_run_counts_for_its_own_suite_and_a_mix_for_none(tasks, tmp_path):
    quantized, usual, settings = tasks["qgemm_classifier"], load_task("erf_gelu_encoder"), Settings(solver="library")
    conditions = conditions_of(Device(arch="x86_64", model="Test CPU", features=()), settings, "gcc 12")
    reports = []
    for number, chosen in enumerate(([usual], [quantized], [usual, quantized])):
        folder = RunFolder(tmp_path / str(number))
        with folder.start(Manifest.of(settings, conditions, chosen)):
            reports.append(report_on(folder))

    assert [(each.suite, each.catalog_version) for each in reports] == [
        ("operators", 1),
        ("quantized", 1),
        (None, None),
    ]
    assert len(comparable_groups(reports)) == 3
    assert (
        Manifest.model_validate(RunFolder(tmp_path / "0").manifest().model_dump(exclude={"suite"})).suite == "operators"
    )


def test_the_training_splits_hold_none_of_the_suite(tasks):
    for split in ("tasks", "operators", "none"):
        assert len({*training_ids(split), *held_out_ids(split)} - tasks.keys()) == 190
        assert not tasks.keys() & {*training_ids(split), *held_out_ids(split)}
