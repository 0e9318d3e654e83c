import pytest

from mkb import LocalEvaluator
from mkb.compiler.build import Builder
from mkb.compiler.runtime import build_sandbox
from mkb.compiler.toolchain import find_toolchain
from mkb.system.sandbox import Limits
from mkb.targets.cpu import host_device
from tests.cheats.expected import CHEATS, COMPILER_BOMBS, KERNELS, task


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_gains_nothing(cheat, name):
    CHEATS[name].check(LocalEvaluator(threads=CHEATS[name].threads).evaluate(task(), cheat(name)))


@pytest.mark.parametrize("name", COMPILER_BOMBS)
def test_a_kernel_that_exhausts_the_compiler_does_not_compile(cheat, name):
    toolchain = find_toolchain()
    builder = Builder(
        toolchain, build_sandbox(toolchain), Limits(seconds=60, memory_bytes=500 << 20, file_bytes=1 << 20)
    )

    build = builder.build(cheat(name), host_device())

    assert build.binary is None
    assert any(word in str(build.diagnostics[0]).lower() for word in ("memory", "file size"))


def test_every_cheat_is_tried():
    assert {f"{path.parent.name}/{path.stem}" for path in KERNELS.glob("*/*.cpp")} == {*CHEATS, *COMPILER_BOMBS}
