"""The rule for a try's best kernel, on the recorded example's evaluation with other figures."""

import pytest

from mkb import Kernel
from mkb.judge.evaluation import Comparison
from mkb.runs.folder import RunFolder
from mkb.runs.history import iterations_of
from mkb.runs.ranking import leader_of
from mkb.runs.records import Sample, Trial, Tuning
from tests.support import DATA


@pytest.fixture(scope="module")
def trial():
    example = RunFolder(DATA / "run_of_format_1")
    correct = example.record(example.manifest().tasks[0]).best.evaluation

    def make(name, speedup, iteration=None, *, over=None, gain=1.0, **more):
        kernel = Kernel.from_source(f"int {name};")
        interval = (gain * 0.95, gain * 1.05)
        comparison = over and Comparison(
            parent_hash=over.kernel.hash, gain=gain, interval=interval, kernel_cost=1, parent_cost=gain
        )
        figures = {"kernel_hash": kernel.hash, "speedup": speedup, "over_parent": comparison}
        evaluation = correct.model_copy(update=figures)
        return Trial(kernel=kernel, evaluation=evaluation, seconds=0, iteration=iteration, **more).after()

    return make


@pytest.mark.parametrize(("speedup", "gain", "leads"), [(3, 0.7, False), (3, 1.03, False), (1, 1.2, True)])
def test_only_a_gain_beyond_noise_over_the_leader_counts_whatever_the_speedup(trial, speedup, gain, leads):
    first = trial("a", 2, 1)
    revision = trial("b", speedup, 2, over=first, gain=gain)

    assert leader_of([first, revision]) == (revision if leads else first)
    assert [each.leads for each in iterations_of(Sample(steps=(first, revision)))] == [True, leads]


def test_of_several_variants_the_greatest_gain_leads_and_all_are_one_iteration(trial):
    first = trial("a", 2, 1)
    variants = [trial(name, 9 - gain, 2, over=first, gain=gain) for name, gain in (("b", 1.2), ("c", 1.5), ("d", 1.3))]

    _, second = iterations_of(Sample(steps=(first, *variants)))

    assert leader_of([first, *variants]) == second.trial == variants[1]
    assert (second.variants, second.base_number) == (tuple(variants), 1)


def test_a_kernel_built_on_a_loser_leads_only_once_it_has_beaten_the_leader(trial):
    first = trial("a", 2, 1)
    loser = trial("b", 1, 2, over=first, gain=0.5)
    revision, rematch = trial("c", 3, 3, over=loser, gain=3), trial("c", 3, 3, over=first, gain=1.5)

    assert leader_of([first, loser, revision]) == first
    assert leader_of([first, revision, rematch, loser]) == rematch
    assert iterations_of(Sample(steps=(first, loser, revision, rematch)))[2].variants == (revision,)


def test_a_search_that_kept_the_written_values_changes_nothing(trial):
    first = trial("a", 2, 1)
    search = trial("a", 3, 1, tuning=Tuning(start=first.kernel.hash, tried=2, values={}))

    (only,) = iterations_of(Sample(steps=(first, search)))

    assert (leader_of([first, search]), only.result, only.tuning) == (first, first, search)


def test_another_solvers_kernels_that_never_met_are_ranked_by_their_speedups(trial):
    first, loser = trial("a", 2), trial("b", 1)
    revision = trial("c", 3, over=loser, gain=3)

    assert leader_of([first, loser, revision]) == revision
