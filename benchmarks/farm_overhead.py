"""Measures the time that a farm adds to an evaluation. Run: python -m benchmarks.farm_overhead"""

import statistics
import time

import typer

from benchmarks.farm_rig import private_farm, verdict
from mkb import Evaluator, LocalEvaluator
from tests.support import relu_kernel, relu_task


def milliseconds(evaluator: Evaluator) -> float:
    start = time.perf_counter()
    evaluation = evaluator.evaluate(relu_task(), relu_kernel())
    assert evaluation.speedup
    return 1000 * (time.perf_counter() - start)


def main(pairs: int = 30) -> None:
    with private_farm() as (farm, _, _):
        evaluators = LocalEvaluator(), farm.start_all().client.evaluator()
        # The evaluators take turns, so that both meet the same load. The first pair fills the caches.
        times = [[milliseconds(evaluator) for evaluator in evaluators] for _ in range(pairs + 1)][1:]
    local, remote = map(statistics.median, zip(*times, strict=True))
    overhead = statistics.median(on_farm - here for here, on_farm in times)
    measured = f"{overhead:.0f} ms, with {local:.0f} ms locally and {remote:.0f} ms on the farm"
    raise typer.Exit(not verdict("median overhead", measured, "at most 150 ms", overhead <= 150))


if __name__ == "__main__":
    typer.run(main)
