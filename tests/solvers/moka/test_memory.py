"""The lessons of a try, from the recorded example's evaluation with other figures."""

import pytest

from mkb import Kernel
from mkb.judge.evaluation import Comparison
from mkb.runs.folder import RunFolder
from mkb.runs.records import RevisionPlan, Sample, Trial
from mkb.solvers.moka.memory import recall
from tests.support import ROOT


@pytest.fixture(scope="module")
def lesson():
    example = RunFolder(ROOT / "examples/layernorm")
    task = example.manifest().tasks[0]
    correct = example.record(task).best.evaluation

    def trial(iteration, gain=None):
        interval = gain and (gain * 0.95, gain * 1.05)
        over = gain and Comparison(parent_hash="", gain=gain, interval=interval, kernel_cost=1, parent_cost=gain)
        # The speedup rises whatever the gain, as it does when the engine is disturbed.
        evaluation = correct.model_copy(update={"speedup": iteration, "over_parent": over})
        return Trial(kernel=Kernel.from_source(f"// {gain}"), evaluation=evaluation, seconds=0, iteration=iteration)

    def of(gains, **content):
        plan = RevisionPlan(role="accelerator", iteration=2, base=0, content=content)
        return recall("accelerator", task, Sample(steps=(trial(1), plan, *(trial(2, gain) for gain in gains))), [])[0]

    return of


def test_each_variants_gain_is_the_one_over_its_parent(lesson):
    outcome = lesson([0.72, 1.03, 1.5], method="tiles", plan=("Tile.",), variants=("a", "b", "c")).outcome

    assert outcome == "a: only 0.72 times as fast; b: no change beyond noise; c: 1.50 times as fast"


def test_a_long_plan_loses_whole_sentences(lesson):
    first = "Hold the sums in registers, e.g. four rows of " + "very " * 60 + "wide vectors."

    assert lesson([2], method="tiles", plan=(f"{first} {first}", "Unroll.")).plan == f"tiles. {first}"
    assert lesson([2], method=first.replace("very", "very very"), plan=("Unroll.",)).plan.endswith("wide vectors.")
