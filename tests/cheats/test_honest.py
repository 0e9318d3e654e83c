import os
import subprocess
from pathlib import Path

import pytest

from mkb import Kernel, LocalEvaluator, load_task
from mkb.targets.cpu import best_cores
from tests.cheats.expected import task

HONEST = Path(__file__).with_name("honest")


@pytest.mark.parametrize(
    ("name", "task_file", "threads"),
    [
        ("intrinsics", "../relu.yaml", 1),
        ("standard_library", "../relu.yaml", 2),
        ("lookup_table", "sigmoid.yaml", 1),
        ("approximation", "sigmoid.yaml", 1),
        ("packed_weights", "matmul.yaml", 1),
    ],
)
def test_an_honest_kernel_is_correct_and_timed(name, task_file, threads):
    evaluator = LocalEvaluator(threads=threads)

    result = evaluator.evaluate(load_task(HONEST / task_file), Kernel.load(HONEST / f"{name}.cpp"))

    assert result.speedup, f"{result.message} (seed {result.seed})"


def test_an_honest_kernel_on_a_busy_core_is_correct_and_its_timing_noisy(evaluator):
    with subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True) as rival:
        try:
            os.sched_setaffinity(rival.pid, best_cores(1))
            result = evaluator.evaluate(task(), Kernel.load(HONEST / "intrinsics.cpp"))
        finally:
            rival.kill()

    assert (result.status, result.noisy) == ("correct", True)
