"""A task's least work, and a kernel's share of the limit that it sets."""

import pytest

from mkb import LocalEvaluator, load_task
from mkb.targets.limits import estimated_limits
from mkb.targets.sim.cores import CORES
from mkb.tasks.precision import at_precision
from mkb.tasks.work import Work, work_of
from tests.support import relu_kernel, relu_task

BLOCK = """format: 2
nodes:
  - doubled = Add(w, w)
  - wide = Resize(x, omitted, scales)
  - mixed = Conv(wide, doubled, pads=[1, 1, 1, 1])
  - y = Sigmoid(mixed)
inputs:
  x: [1, 32, 2, 2]
  w: {shape: [2, 32, 3, 3], constant: true, range: [-0.1, 0.1]}
  scales: {data: [1.0, 1.0, 2.0, 2.0]}
tasks: [id: block]
"""


def test_work_is_counted_from_the_operators_definition():
    product, depthwise = (work_of(load_task(name)) for name in ("matmul_attention_scores", "conv_depthwise_3x3"))

    assert (product.flops, product.bytes) == (2 * 12 * 128 * 128 * 64, 4 * 12 * (2 * 128 * 64 + 128 * 128))
    assert depthwise.flops == 2 * 144 * 56 * 56 * 9
    assert work_of(relu_task()).flops == 0


@pytest.mark.parametrize(
    ("equation", "shapes", "multiplications"),
    [
        ("bqhd,bkhd->bhqk", "a: [2, 7, 3, 11], b: [2, 13, 3, 11]", 2 * 3 * 7 * 13 * 11),
        ("nkv, kvw -> nw", "a: [5, 3, 7], b: [3, 7, 11]", 5 * 11 * 3 * 7),
        ("...ij,...jk", "a: [2, 3, 5], b: [2, 5, 7]", 2 * 3 * 7 * 5),
        ("xij,jk->ik", "a: [9, 3, 5], b: [5, 7]", 3 * 7 * 5),
        ("i,j->ij", "a: [4], b: [5]", 4 * 5 / 2),  # With nothing to add.
        ("ij,jk,k->i", "a: [3, 5], b: [5, 7], c: [7]", 5 * 7 + 3 * 5),
    ],
)
def test_an_einsum_costs_a_multiply_add_for_each_term_of_each_result(tmp_path, equation, shapes, multiplications):
    entry = f"{{id: t, attributes: {{equation: '{equation}'}}, inputs: {{{shapes}}}}}"
    (tmp_path / "t.yaml").write_text(f"operator: Einsum\ntasks: [{entry}]")

    assert work_of(load_task(tmp_path / "t.yaml")).flops == 2 * multiplications


def test_a_gather_is_not_charged_for_the_table_that_it_does_not_read(tmp_path):
    (tmp_path / "t.yaml").write_text("operator: Gather\ntasks: [{id: t, inputs: {data: [1000, 8], indices: [5]}}]")

    assert work_of(load_task(tmp_path / "t.yaml")).read_bytes == (4 * 5 * 8, 4 * 5)


def test_a_block_moves_only_its_own_tensors_and_computes_only_what_depends_on_an_input(tmp_path):
    (tmp_path / "t.yaml").write_text(BLOCK)
    task = load_task(tmp_path / "t.yaml")

    work, products, functions = work_of(task), 2 * 32 * (32 * 9), 12 * 32

    assert (work.flops, work.fewest_flops) == (products + functions, products / 4 + functions)
    assert (sorted(work.read_bytes), work.written_bytes) == ([4 * 4, 4 * 128, 4 * 576], 4 * 32)
    assert work_of(at_precision(task, "fp16")).bytes == work.bytes / 2


@pytest.mark.parametrize(("kib", "cycles"), [(16, 512), (128, 3 * 2048 * 2), (1024, 3 * 16384 * 5)])
def test_a_simulated_cores_limit_on_a_copy_depends_on_the_cache_that_it_fits(kib, cycles):
    copy = Work(read_bytes=(kib << 10,), written_bytes=kib << 10, flops=0, fewest_flops=0, factor_bytes=4)

    assert estimated_limits(CORES["cortex-a715"], copy).traffic == cycles


def test_a_timed_evaluation_measures_the_limits_too():
    result = LocalEvaluator(threads=2).evaluate(relu_task(), relu_kernel())

    assert result.limits.flop_rate > 0
    assert result.limited_by == "memory"
    assert result.share_of_limit == pytest.approx(result.limits.traffic / result.kernel_us)
