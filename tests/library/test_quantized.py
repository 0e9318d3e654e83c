from pathlib import Path

import pytest

from mkb.graphs.lookup import load_tasks
from mkb.kernels.copies import is_from_library
from mkb.kernels.kernel import Kernel
from mkb.kernels.library import QUANTIZED_KERNELS, kernel_for, library_kernel
from mkb.tasks import catalog
from tests.library.checking import Checker
from tests.support import program, sampled
from tests.tasks.writing import unchecked_tasks

ODD_CASES = Path(__file__).with_name("quantized")
# Each way to multiply bytes: a target, and the features that the build goes without.
PATHS = {
    "host": ("host", ()),
    "sse2": ("host", ("avx", "fma", "f16c", "ssse3", "sse4")),
    "i8mm": ("qemu-arm64", ()),
    "sdot": ("qemu-arm64", ("i8mm",)),
    "neon": ("qemu-arm64", ("i8mm", "asimddp", "asimdhp", "bf16")),
}


@pytest.fixture(scope="module", params=QUANTIZED_KERNELS)
def odd_cases(request):
    return unchecked_tasks(ODD_CASES / f"{request.param}.yaml")


@pytest.mark.sweep
@pytest.mark.parametrize("path", sampled(PATHS, ["host", "i8mm", "sdot"]))
def test_odd_shapes_zero_points_and_unsigned_bytes_are_right_with_each_instruction_set(odd_cases, path):
    target, without = PATHS[path]
    if target != "host":
        program("aarch64-linux-gnu-g++")
        program("qemu-aarch64", "qemu-aarch64-static")

    assert Checker(target, without=without).problems(kernel_for(odd_cases[0]), odd_cases, both=False) == []


@pytest.mark.sweep
@pytest.mark.parametrize("category", catalog.QUANTIZED.categories)
def test_every_task_of_the_suite_is_correct_and_general(category):
    tasks = load_tasks([category])
    (kernel,) = {kernel.hash: kernel for kernel in (kernel_for(task) for task in tasks)}.values()

    assert Checker("host").problems(kernel, tasks, both=False) == []


def test_a_padded_copy_of_a_graph_s_kernel_is_known():
    padding = "\n".join(f"int pad{n} = {n} + {n + 1} * {n + 2};" for n in range(3000))
    copy = Kernel(files={**library_kernel("QuantizedConv").files, "padding.hpp": padding})

    assert is_from_library(copy, "qconv_stem_3x3")


def test_weights_that_a_kernel_does_not_cover_are_refused_by_name(tmp_path):
    path = tmp_path / "task.yaml"
    path.write_text((ODD_CASES / "DynamicQuantizedMatMul.yaml").read_text().replace("data: 120", "data: 3"))
    (task,) = unchecked_tasks(path)

    problems = Checker("host").problems(kernel_for(task), [task], both=False)

    assert "each weight less its zero point must fit in int8" in problems[0]
