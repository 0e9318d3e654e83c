import pytest

from mkb import load_task
from mkb.kernels.library import library_kernel
from mkb.tasks import catalog
from tests.library.checking import EXTRA, OPERATORS, Checker, tasks_of
from tests.support import OLD_GCC, program, relu_kernel

QUICK = ("Add", "ReduceSum", "Pad")


@pytest.fixture(scope="module")
def checker():
    return Checker("host")


def test_the_library_has_a_kernel_for_each_operator_of_the_catalog_and_cases_for_its_others():
    assert {listing.operator for listing in catalog.listings().values()} | set(EXTRA) == set(OPERATORS)


@pytest.mark.parametrize(
    "operator", [pytest.param(name, marks=() if name in QUICK else pytest.mark.sweep) for name in OPERATORS]
)
def test_a_kernel_is_correct_and_general(checker, operator, tmp_path):
    assert checker.problems(library_kernel(operator), tasks_of(operator, tmp_path)) == []


# They shuffle lanes, for which gcc before 12 has code of its own.
@pytest.mark.sweep
@pytest.mark.parametrize("operator", ["Erf", "Gemm", "MaxPool", "Transpose"])
def test_a_kernel_is_correct_when_an_old_gcc_builds_it(operator, tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", program(*OLD_GCC))
    assert Checker("host").problems(library_kernel(operator), tasks_of(operator, tmp_path), both=False) == []


def test_the_checks_reach_other_shapes_and_several_threads(checker):
    kernel = relu_kernel(
        "for (int64_t i = 0; i < n; ++i) y[i] = n == 3 && op.threads() > 1 ? -1 : std::max(x[i], 0.f);"
    )

    (problem,) = checker.problems(kernel, [load_task("relu_resnet_block")])

    assert "wrong in 3 of 3 elements" in problem


def test_a_case_that_a_kernel_does_not_handle_is_refused_by_name(evaluator, tmp_path):
    path = tmp_path / "task.yaml"
    path.write_text("{operator: ReduceL2, tasks: [{id: whole, inputs: {data: {shape: [3, 9], dtype: int32}}}]}")

    result = evaluator.evaluate(load_task(path), library_kernel("ReduceL2"))

    assert "takes floats, not integers" in result.message
