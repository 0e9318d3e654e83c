"""What the commands do differently on a simulated core."""

import os

import pytest

from mkb.cli.location import usual_jobs
from mkb.judge.findings import Findings
from mkb.reports.verdict import describe
from mkb.runs.settings import Settings
from tests.support import relu_kernel, relu_task


@pytest.mark.parametrize(
    ("solver", "target", "jobs"),
    [("library", "host", 1), ("moka", "host", 4), ("library", "sim:cortex-x3", 6), ("moka", "qemu-arm64", 6)],
)
def test_an_emulated_run_has_a_task_for_each_core(monkeypatch, solver, target, jobs):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)))

    assert usual_jobs(Settings(solver=solver, target=target)) == jobs


def test_the_hot_loops_assembly_is_printed_only_when_explaining(simulator):
    result = simulator.evaluate(relu_task(), relu_kernel())

    plain, explained = (describe(result, relu_kernel(), findings) for findings in (None, Findings()))

    added = [line.strip() for line in explained.splitlines() if line not in plain.splitlines()]
    assert added == list(result.kernel_estimate.hot_loop.instructions)
