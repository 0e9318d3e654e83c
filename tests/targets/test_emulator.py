"""Every attempt here is aimed at a file or a process that the test itself made."""

import subprocess

import pytest

from mkb import LocalEvaluator, load_task
from mkb.engines.registry import engine_named
from mkb.kernels.library import library_kernel
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage
from mkb.tasks import catalog
from mkb.tasks.work import work_of
from tests.engines.mnn.form.kernels import example
from tests.support import RELU, RELU_TASK, program, relu_kernel, relu_task, sampled

POSIX = "".join(f"#include <{name}.h>\n" for name in ("signal", "stdio", "unistd", "sys/socket"))


@pytest.fixture(scope="module")
def emulator(arm_mnn):
    program("qemu-aarch64")
    program("aarch64-linux-gnu-g++")
    return LocalEvaluator(target="qemu-arm64", timeout=60)


@pytest.fixture(scope="module")
def with_clang(emulator):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CXX", program("clang++", "clang++-19"))
        return LocalEvaluator(target="qemu-arm64", timeout=120)


def test_a_neon_kernel_is_judged_and_gets_no_speed(emulator):
    body = f"{RELU} vst1q_f32(y, vmaxq_f32(vld1q_f32(x), vdupq_n_f32(FLOOR)));"
    right, wrong = (
        emulator.evaluate(relu_task(), relu_kernel(body.replace("FLOOR", floor), top="#include <arm_neon.h>"))
        for floor in ("0", "100")
    )

    assert (right.status, wrong.status) == ("correct", "wrong_result")
    assert right.conditions.emulated
    assert (right.kernel_us, right.prepare_us, right.baseline_us, right.speedup) == (None,) * 4
    assert right.sandbox == ("landlock", "seccomp")
    assert (right.conditions.timing, right.kernel_cycles, right.baseline_problem) == ("none", None, None)


def test_a_baseline_that_computes_something_else_is_found_wrong(emulator, tmp_path):
    (tmp_path / "abs.yaml").write_text(RELU_TASK.read_text().replace("Relu", "Abs"))
    stage, builder = DeviceStage("qemu-arm64"), BuildStage()
    built = builder.build(relu_task(), relu_kernel(), stage.device, Measuring())
    other = engine_named("mnn").convert(load_task(tmp_path / "abs.yaml"), builder.sandbox)

    result = stage.evaluate(relu_task(), built.model_copy(update={"conversion": other}), 0)

    assert result.correct
    assert "MNN's own result does not match" in result.baseline_problem


@pytest.mark.system
def test_the_mnn_form_is_judged_and_gets_no_speed(emulator, mnn_tree):
    result = emulator.evaluate(*example("atomic"))

    assert (result.status, result.conditions.form, result.speedup) == ("correct", "mnn", None), result.message


def test_an_emulated_kernel_reads_no_file_of_the_users(emulator, tmp_path):
    (tmp_path / "secret").write_text("swordfish")
    prepare = f'printf("%d", fopen("{tmp_path}/secret", "r") != nullptr);'

    assert emulator.evaluate(relu_task(), relu_kernel(top=POSIX, prepare=prepare)).printed == "0"


@pytest.mark.parametrize(
    "attempt", ['fopen("{file}", "w");', "socket(AF_INET, SOCK_STREAM, 0);", "fork();", "kill({pid}, SIGKILL);"]
)
def test_an_emulated_kernel_that_reaches_outside_is_rejected(emulator, tmp_path, attempt):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        prepare = attempt.format(file=tmp_path / "new", pid=bystander.pid)

        result = emulator.evaluate(relu_task(), relu_kernel(top=POSIX, prepare=prepare))

        assert bystander.poll() is None
    assert result.status == "rejected"
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("y[n + 100000] = 0;", "out of bounds"),
        ("abort();", "SIGABRT"),
        ("y[0] = *new volatile char[4L << 30];", "memory"),
    ],
)
def test_an_emulated_crash_is_explained(emulator, body, says):
    result = emulator.evaluate(relu_task(), relu_kernel(body))

    assert result.status == "crashed"
    assert says in result.message


# Between them these use most of the library's shared headers. Every kernel is checked under gcc in tests/library.
CLANG_OPERATORS = (
    *("Pow", "Mod", "Tan", "ReduceLogSumExp", "ArgMax", "LayerNormalization", "DepthToSpace", "TopK", "GridSample"),
    *("Conv", "MatMul", "MaxPool", "LSTM"),
)


@pytest.mark.sweep
@pytest.mark.parametrize("operator", sampled(CLANG_OPERATORS, ["Tan", "ArgMax", "DepthToSpace", "MatMul"]))
def test_a_library_kernel_is_correct_when_clang_builds_it_for_arm64(with_clang, operator):
    tasks = (load_task(listing.id) for listing in catalog.listings().values() if listing.operator == operator)
    task = min(tasks, key=lambda task: (work_of(task).flops or 0) + work_of(task).bytes)

    result = with_clang.evaluate(task, library_kernel(operator))

    assert result.correct, f"{result.message} (seed {result.seed})"
    assert result.general, f"{result.general_problem} (seed {result.seed})"
    assert result.conditions.compiler.startswith("clang")
    assert not result.diagnostics
