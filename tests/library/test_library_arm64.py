"""In a file of its own, so that it can run beside the checks on the host."""

import subprocess
from pathlib import Path

import pytest

from mkb.compiler.runtime import KERNEL_HEADER
from mkb.kernels.library import LIBRARY, library_kernel
from tests.library.checking import OPERATORS, Checker, tasks_of, without_own_shape
from tests.support import program, sampled

pytestmark = pytest.mark.sweep


WITHOUT_HALVES = ("And", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Not", "Or", "QuantizeLinear", "Xor")
# Between them, these use the shared headers' code for NEON and for halves.
SAMPLE_AT_FP32 = (
    *(
        "ArgMin",
        "AveragePool",
        "Cast",
        "Conv",
        "DepthToSpace",
        "Gemm",
        "GlobalMaxPool",
        "Greater",
        "Log",
        "QuantizeLinear",
    ),
    *("ReduceMax", "RoiAlign", "Sin", "Softmax", "STFT", "Transpose", "Xor"),
)
SAMPLE_AT_FP16 = (
    *("Add", "ArgMax", "BatchNormalization", "Cast", "Conv", "ConvTranspose", "CumSum", "Det", "Erf", "Gather"),
    *("GlobalAveragePool", "GridSample", "InstanceNormalization", "LayerNormalization", "Less", "LogSoftmax", "LSTM"),
    *("MatMul", "MaxPool", "Pad", "Pow", "ReduceL2", "ReduceSum", "Resize", "ScatterElements", "TopK", "Where"),
)


@pytest.fixture(scope="module")
def checkers():
    program("aarch64-linux-gnu-g++")
    program("qemu-aarch64", "qemu-aarch64-static")
    return {precision: Checker("qemu-arm64", precision) for precision in ("fp32", "fp16")}


def check(checker, operator, folder):
    """Emulation is slow, so only the catalog's smallest task for each operator keeps its own, large shape."""
    tasks = tasks_of(operator, folder)
    listed = sorted((task for task in tasks if task.catalog_version), key=elements)
    tasks = [*listed[:1], *map(without_own_shape, listed[1:]), *(task for task in tasks if not task.catalog_version)]

    assert checker.problems(library_kernel(operator), tasks, both=False) == []


@pytest.mark.parametrize("operator", sampled(OPERATORS, SAMPLE_AT_FP32))
def test_a_kernel_is_correct_and_general_on_arm64(checkers, operator, tmp_path):
    check(checkers["fp32"], operator, tmp_path)


@pytest.mark.parametrize(
    "operator", sampled([each for each in OPERATORS if each not in WITHOUT_HALVES], SAMPLE_AT_FP16)
)
def test_a_kernel_is_correct_and_general_in_halves(checkers, operator, tmp_path):
    check(checkers["fp16"], operator, tmp_path)


def test_the_elementary_functions_are_within_six_roundings_on_every_half(tmp_path):
    flags = ["-std=c++17", "-O1", "-ffp-contract=fast", "-static", "-march=armv8.2-a+fp16", "-DMKB_FP16"]
    includes = [f"-I{KERNEL_HEADER.parents[1]}", f"-I{LIBRARY}"]
    source, binary = Path(__file__).with_name("every_half.cpp"), tmp_path / "every_half"
    subprocess.run([program("aarch64-linux-gnu-g++"), *flags, *includes, source, "-o", binary], check=True)

    printed = subprocess.check_output(
        [program("qemu-aarch64", "qemu-aarch64-static"), "-cpu", "max", binary], text=True
    )

    errors = {name: float(error) for name, error in map(str.split, printed.splitlines())}
    assert len(errors) == 19
    assert {name: error for name, error in errors.items() if error > 6} == {}


def elements(task):
    return sum(tensor.size for tensor in (*task.case.inputs, *task.case.outputs) if tensor)
