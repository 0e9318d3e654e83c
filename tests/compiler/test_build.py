import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkb import Kernel
from mkb.compiler.build import Builder
from mkb.compiler.diagnostics import parse_diagnostics
from mkb.compiler.runtime import build_sandbox
from mkb.compiler.toolchain import cpu_flags, find_toolchain
from mkb.errors import Fault
from mkb.system.sandbox import Limits
from mkb.targets.cpu import describe_cpu, host_device
from tests.support import processes_in, program, relu_kernel, relu_source, wait_until


@pytest.fixture(params=[("g++",), ("clang++", "clang++-19")], ids=["gcc", "clang"])
def first_error(request, monkeypatch):
    monkeypatch.setenv("CXX", program(*request.param))
    builder = Builder(find_toolchain(), build_sandbox(find_toolchain()))

    def build(kernel):
        result = builder.build(kernel, host_device())
        assert result.binary is None
        return result.diagnostics[0]

    return build


def test_an_error_has_its_file_line_and_column(first_error):
    error = first_error(Kernel(files={"a.cpp": relu_source(top='#include "lib/b.h"'), "lib/b.h": "\nint a = nothing;"}))

    assert (error.file, error.line, error.column, error.origin) == ("lib/b.h", 2, 9, None)
    assert "nothing" in error.message


def test_an_error_inside_our_header_is_put_on_the_kernels_line(first_error):
    error = first_error(relu_kernel("op.input(0).data<int64_t>();"))

    assert (error.file, error.line) == ("kernel.cpp", 8)
    assert error.origin.startswith("mkb/kernel.hpp:")
    assert "use data<float>() or data<int32_t>()" in error.message


def test_a_function_that_is_never_defined_is_an_error_of_the_build(first_error):
    error = first_error(relu_kernel("\nmissing(y); y[0] = 1;", top="void missing(float*);"))

    assert (error.file, error.line) == ("kernel.cpp", 9)
    assert "missing(float*)" in error.message


def test_a_kernel_that_is_not_registered_is_told_how(first_error):
    error = first_error(Kernel.from_source(relu_source().replace("MKB_KERNEL(Relu)", "")))

    assert "add MKB_KERNEL(YourClass)" in error.message


def test_a_compiler_that_fails_on_everything_is_our_fault():
    toolchain = find_toolchain()
    starved = Builder(toolchain, build_sandbox(toolchain), Limits(seconds=60, memory_bytes=1 << 20, file_bytes=1 << 20))

    with pytest.raises(Fault):
        starved.build(relu_kernel(), host_device())


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_compiler_that_is_killed_from_outside_gives_no_verdict(home, number):
    builder = Builder(find_toolchain(), build_sandbox(find_toolchain()))
    slow = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40)) + "#define M0\nM40"

    with ThreadPoolExecutor() as pool:
        build = pool.submit(builder.build, relu_kernel(top=slow), host_device())
        (pid,) = wait_until(
            lambda: [pid for line, pid in processes_in(home / "scratch").items() if "cc1plus" in line or "-cc1" in line]
        )
        os.kill(pid, number)

    with pytest.raises(Fault, match="killed"):
        build.result()


def test_what_does_not_change_between_kernels_is_built_once(monkeypatch):
    builder = Builder(find_toolchain(), build_sandbox(find_toolchain()))
    assert builder.build(relu_kernel(), host_device()).binary

    monkeypatch.setattr("mkb.compiler.runtime._compile", lambda *_: pytest.fail("our own C++ was built again"))
    assert builder.build(relu_kernel("y[0] = 1;"), host_device()).binary


@pytest.mark.parametrize(
    ("arch", "cpuinfo", "flags"),
    [
        ("x86_64", "model name\t: Old\nflags\t: sse2 sse4_1\n", ["-march=x86-64", "-msse4.1"]),
        ("arm64", "Features\t: fp asimd asimdhp asimddp\n", ["-march=armv8.2-a+fp16+dotprod"]),
        ("arm64", "Features\t: fp asimd\n", ["-march=armv8-a"]),
    ],
)
def test_flags_come_from_the_devices_description(arch, cpuinfo, flags):
    assert cpu_flags(describe_cpu(arch, f"processor\t: 0\n{cpuinfo}", [0])) == flags


PIECES = st.sampled_from(
    ["k.cpp", ":", "12", ": error: ", ": note: ", "\n", " ", "undefined reference", "(.text)", "é"]
)


@given(st.lists(PIECES).map("".join))
def test_any_log_gives_lines_only_in_the_kernels_files(log):
    assert all(entry.file == "k.cpp" for entry in parse_diagnostics(log, ["k.cpp"]) if entry.line)
