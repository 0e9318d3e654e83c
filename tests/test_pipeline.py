import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from mkb import Kernel, LocalEvaluator, MkbError, load_task
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.targets.cpu import host_device
from mkb.tasks.inputs import Draw, inputs_for, keys
from tests.support import RELU, processes_in, program, relu_kernel, relu_source, relu_task, wait_until


def test_a_correct_kernel_gets_a_speedup_over_mnn(evaluator):
    result = evaluator.evaluate(relu_task(), relu_kernel())

    assert (result.status, result.general, result.sandbox) == ("correct", True, ("landlock", "seccomp"))
    assert result.speedup == pytest.approx(result.baseline_us / result.kernel_us)
    assert result.speedup_interval[0] <= result.speedup <= result.speedup_interval[1]
    assert "ReLU" in result.baseline_operators
    assert result.conditions.mnn == "3.6.1"


@pytest.mark.system
def test_clang_serves_as_well_as_gcc(monkeypatch):
    monkeypatch.setenv("CXX", program("clang++", "clang++-19"))

    result = LocalEvaluator().evaluate(relu_task(), relu_kernel())

    assert result.speedup, result.message
    assert result.conditions.compiler.startswith("clang")


def test_a_kernel_for_one_shape_is_correct_but_not_general(evaluator):
    result = evaluator.evaluate(relu_task(), relu_kernel(RELU.replace("i < n", "i < 4096")))

    assert (result.status, result.general) == ("correct", False)
    assert "X[3, 7]" in result.general_problem


def test_a_kernel_is_compiled_once_for_several_tasks_but_again_after_a_failure():
    stage, device, other = BuildStage(), host_device(), load_task("relu_resnet_block")
    first, second = (stage.build(task, relu_kernel(), device, Measuring()) for task in (relu_task(), other))
    failures = [stage.compile(relu_kernel("oops;"), device, Measuring()) for _ in range(2)]
    elsewhere = stage.compile(relu_kernel(), device.model_copy(update={"model": "another"}), Measuring())

    assert first.build is second.build
    assert first.conversion != second.conversion
    assert failures[0] is not failures[1]
    assert elsewhere.build is not first.build


def test_a_kernel_may_use_the_c_librarys_vector_maths(evaluator):
    top = 'extern "C" __attribute__((simd("notinbranch"), const)) float sinf(float) noexcept;'
    body = (
        f'#pragma omp simd\nfor (int64_t i = 0; i < n; ++i) y[i] = sinf(x[i]);\nasm volatile("" ::: "memory"); {RELU}'
    )

    assert evaluator.evaluate(relu_task(), relu_kernel(body, top=top)).correct


def test_a_kernel_of_several_files_is_built_whole(evaluator):
    files = {
        "main.cpp": relu_source("for (int64_t i = 0; i < n; ++i) y[i] = relu(x[i]);", top='#include "lib/relu.hpp"'),
        "lib/relu.hpp": "float relu(float x);",
        "lib/relu.cpp": '#include "relu.hpp"\nfloat relu(float x) { return x > 0 ? x : 0; }',
    }

    assert evaluator.evaluate(relu_task(), Kernel(files=files)).correct


def test_a_wrong_result_names_the_worst_element_and_a_seed_repeats_it(evaluator):
    kernel = relu_kernel(RELU + "y[5] += 1; y[1030] += 100;")

    result = evaluator.evaluate(relu_task(), kernel, seed=7)

    x = inputs_for(relu_task().case, Draw(keys(7, "check 0", 1)[0]))["X"]
    assert (result.status, result.kernel_us, result.speedup, result.general) == ("wrong_result", None, None, None)
    assert (result.mismatch.index, result.mismatch.wrong, result.mismatch.want) == ((1, 6), 2, max(x[1, 6], 0))
    assert f"at [1, 6]: got {result.mismatch.got:.7g}, wanted {result.mismatch.want:.7g}" in result.message


def test_a_kernel_that_is_wrong_only_on_edge_values_is_told_which(evaluator):
    result = evaluator.evaluate(relu_task(), relu_kernel(RELU.replace("? x[i]", "? std::min(x[i], 6.f)")))

    assert result.status == "wrong_result"
    assert "edge values (X one of 0, 1e+30, -1e+30)" in result.message


HIDE = 'asm volatile("" : "+r"(p));'


@pytest.mark.parametrize(
    ("parts", "status", "says"),
    [
        ({"body": "y[0] = nothing;"}, "compile_error", r"kernel.cpp:8:\d+: error: .*nothing"),
        ({"body": f"float* p = nullptr; {HIDE} *p = 1;"}, "crashed", "SIGSEGV in run.*null pointer"),
        ({"body": "y[0] = x[n + 50000];"}, "crashed", "SIGSEGV.*element 54096 of input 0, which has 4096"),
        ({"body": "volatile int zero = 0; y[0] = n / zero; __builtin_trap();"}, "crashed", "SIG(FPE|TRAP)"),
        ({"body": "volatile char big[64 << 20]; for (auto& c : big) c = 1;"}, "crashed", "overflowed its stack"),
        ({"body": "abort();"}, "crashed", "SIGABRT"),
        ({"body": 'throw std::runtime_error("no rank 2");'}, "crashed", "exception: no rank 2"),
        ({"body": "op.input(3);"}, "crashed", "no input 3"),
        ({"body": RELU + "exit(0);"}, "crashed", r"called exit\(0\) in run"),
        ({"top": "int early = (exit(0), 0);"}, "crashed", r"exit\(0\) while being loaded"),
        ({"prepare": "volatile float f = *op.input(0).data<float>();"}, "crashed", r"in prepare.*null pointer"),
        ({"body": f"for (;;) {{ char* p = new char[1 << 28]; {HIDE} }}"}, "crashed", "out of memory.*2048 MiB"),
        ({"top": "#include <cstdio>", "body": 'for (;;) puts("flood flood");'}, "rejected", "more than 1 MiB"),
        ({"body": RELU + "y[n] = 0;"}, "rejected", "element 4096 of output 0"),
        ({"body": RELU + "y[-1] = 0;"}, "rejected", "element -1 of output 0"),
    ],
)
def test_a_bad_kernel_gets_its_status_and_a_reason_and_leaves_nothing(evaluator, home, parts, status, says):
    result = evaluator.evaluate(relu_task(), relu_kernel(**parts))

    assert result.status == status
    assert re.search(says, result.message), result.message
    assert len(result.printed) <= 4096
    assert not list((home / "scratch").iterdir())
    assert not processes_in(home / "scratch")


@pytest.mark.parametrize("where", ["body", "prepare"])
def test_an_endless_loop_is_stopped(home, where):
    kernel = relu_kernel(**{where: 'for (;;) asm volatile("");'})

    result = LocalEvaluator(timeout=1).evaluate(relu_task(), kernel)

    assert result.status == "timeout"
    assert f"after 1 s in {'run' if where == 'body' else where}()" in result.message
    assert not processes_in(home / "scratch")


@pytest.mark.parametrize("victim", ["./kernel.so", "baseline.so"])
def test_a_worker_that_is_killed_from_outside_is_run_again(evaluator, home, victim):
    kernel = relu_kernel(RELU + "usleep(200000);", top="#include <unistd.h>")

    def kill_one():
        for line, pid in processes_in(home / "scratch").items():
            with suppress(ProcessLookupError):  # Its repetition has just ended.
                if victim in line:
                    os.kill(pid, signal.SIGKILL)
                    return True
        return False

    with ThreadPoolExecutor() as pool:
        result = pool.submit(evaluator.evaluate, relu_task(), kernel)
        wait_until(kill_one)

    assert result.result().speedup


def test_a_kernel_that_kills_itself_has_crashed(evaluator):
    result = evaluator.evaluate(relu_task(), relu_kernel("raise(SIGKILL);", top="#include <csignal>"))

    assert result.status == "crashed"


def test_what_a_kernel_prints_comes_back(evaluator):
    result = evaluator.evaluate(relu_task(), relu_kernel(top="#include <iostream>", prepare='std::cout << "hi\\xff";'))

    assert (result.status, result.printed) == ("correct", "hi\N{REPLACEMENT CHARACTER}")


@pytest.mark.parametrize(
    "options", [{"threads": 0}, {"timeout": 0}, {"timeout": float("nan")}, {"target": "moon"}, {"form": "cuda"}]
)
def test_options_out_of_range_are_refused(options):
    with pytest.raises(MkbError, match=next(iter(options))):
        LocalEvaluator(**options)


def test_a_helper_thread_has_no_more_stack_than_on_android():
    top = "#include <atomic>\n#include <unistd.h>\nstd::atomic<int> begun;"
    deep = "void deep(int left) { volatile char page[1024]; page[0] = 0; if (left) deep(left - 1); page[1] = page[0]; }"
    both_threads = "++begun; while (begun % 2) {}"
    body = f"op.parallel_for(2, [](int64_t) {{ {both_threads} if (gettid() != getpid()) deep(2048); }}); {RELU}"

    result = LocalEvaluator(threads=2).evaluate(relu_task(), relu_kernel(body, top=f"{top} {deep}"))

    assert result.status == "crashed"
    assert "overflowed its stack" in result.message
