"""The library's convolutions, products and poolings, on sizes and attributes that the catalog lacks."""

from pathlib import Path

import pytest

from mkb.mnn.convert import Conversion
from mkb.pipeline import BuildStage, DeviceStage, choose_seed
from mkb.solvers.library import library_kernel
from mkb.targets.plan import Plan
from mkb.tasks.lookup import load_tasks

FILES = sorted(Path(__file__).parent.glob("*.yaml"))

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_kernel_is_correct_with_one_thread_and_with_three(path):
    tasks = load_tasks([str(path)])
    device = DeviceStage("host", allow_unsandboxed=False)
    built = BuildStage(allow_unsandboxed=False).build(tasks[0], library_kernel(path.stem), device.device)
    alone = built.model_copy(update={"conversion": Conversion()})

    plans = [Plan(task, choose_seed(None), threads, 60, budget_ns=0) for task in tasks for threads in (1, 3)]
    results = [device.evaluate(plan, alone) for plan in plans]

    assert [f"{result.task}: {result.message} (seed {result.seed})" for result in results if not result.correct] == []
