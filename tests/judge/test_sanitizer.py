"""A sanitizer that is missing is reported, so that nobody takes its silence for a clean run."""

import re

import pytest

from mkb.compiler import runtime
from mkb.judge.findings import Findings
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage
from tests.support import relu_kernel, relu_task


@pytest.fixture
def examine():
    return lambda: BuildStage().examine(relu_task(), relu_kernel(""), DeviceStage().device, Measuring(), correct=False)


def test_a_device_that_lacks_the_sanitizers_runtime_says_so(examine):
    _, built = examine()
    runner, renamed = re.subn(rb"libasan\.so|libstdc\+\+", lambda name: name[0].upper(), built.build.binary.runner)
    assert renamed

    findings = DeviceStage().examine(relu_task(), built.with_parts(runner=runner), 0, Findings())

    assert "needs the builder's libasan" in findings.sanitizer_problem
    assert "cannot open shared object file" in findings.sanitizer_problem


def test_a_compiler_that_lacks_the_sanitizer_says_so(examine, monkeypatch):
    monkeypatch.setattr(runtime, "SANITIZE", ["-fsanitize=none-such"])
    findings, built = examine()
    assert not built
    assert "cannot build with AddressSanitizer" in findings.sanitizer_problem
