import pytest

from mkb import LocalEvaluator
from tests.support import RELU, program, relu_kernel, relu_task


@pytest.fixture(
    params=[("g++",), pytest.param(("clang++", "clang++-19"), marks=pytest.mark.system)], ids=["gcc", "clang"]
)
def examine(request, monkeypatch):
    monkeypatch.setenv("CXX", program(*request.param))
    evaluator = LocalEvaluator()
    return lambda kernel: evaluator.examine(relu_task(), kernel, evaluator.evaluate(relu_task(), kernel))


def test_a_sanitizer_finds_the_line_of_a_write_past_a_tensor(examine):
    crash = examine(relu_kernel(f"{RELU}\nput(y, n);", top="void put(float* p, int64_t i) { p[i] = 0; }")).crash

    assert str(crash) == "a write of 4 bytes outside a tensor, at kernel.cpp:2, called from kernel.cpp:9"


def test_a_fault_inside_the_standard_library_is_traced_to_the_kernels_line(examine):
    crash = examine(relu_kernel("std::vector<float> few(3);\n\ny[0] = few[n * n];")).crash

    assert [place.line for place in crash.stack] == [10]


def test_the_vectoriser_says_which_loops_it_could_do_and_samples_find_the_other(examine):
    body = f'{RELU}\nfor (int64_t i = 0; i < n; ++i) if (y[i] == -7) puts("never");'

    findings = examine(relu_kernel(body, top="#include <cstdio>"))

    assert [(remark.line, remark.vectorized) for remark in findings.remarks] == [(8, True), (9, False)]
    assert 9 in [place.line for place in findings.places]
