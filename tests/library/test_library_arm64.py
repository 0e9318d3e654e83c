"""In a file of its own, so that it can run beside the checks on the host."""

import pytest

from mkb.kernels.library import library_kernel
from tests.library.checking import OPERATORS, Checker, tasks_of
from tests.support import program

pytestmark = pytest.mark.sweep


@pytest.fixture(scope="module")
def checker():
    program("aarch64-linux-gnu-g++")
    program("qemu-aarch64", "qemu-aarch64-static")
    return Checker("qemu-arm64")


@pytest.mark.parametrize("operator", OPERATORS)
def test_a_kernel_is_correct_and_general_on_arm64(checker, operator, tmp_path):
    assert checker.problems(library_kernel(operator), tasks_of(operator, tmp_path), both=False) == []
