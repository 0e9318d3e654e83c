"""The lessons of a try, from the recorded example's evaluation with other figures."""

import pytest

from mkb import Kernel
from mkb.judge.evaluation import Comparison
from mkb.runs.folder import RunFolder
from mkb.runs.records import RevisionPlan, Sample, Trial
from mkb.solvers.moka.memory import attempts_in_words, recall
from mkb.tuning.record import Attempt, Search
from mkb.tuning.tunables import tunables_of
from tests.support import DATA


@pytest.fixture(scope="module")
def lesson():
    example = RunFolder(DATA / "run_of_format_1")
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


def test_each_attempt_of_a_tuning_names_what_it_changed():
    kernel = Kernel.from_source("constexpr int kA = 1;  // tune: 2, 3\nconstexpr bool kB = false;  // tune: true")
    tried = (
        Attempt(values={"kA": 2, "kB": False}, outcome="faster", gain=1.25),
        Attempt(values={"kA": 2, "kB": True}, outcome="skipped", problem="crashed"),
    )

    said = attempts_in_words(Search(tunables=tunables_of(kernel), tried=tried, ended="candidates"))

    assert said == ("kA = 2: faster, at 1.25 times the speed", "kB = true: crashed")
