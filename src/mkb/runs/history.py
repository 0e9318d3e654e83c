"""A sample's steps, read as iterations: a plan, the kernels that followed the plan, and their evaluations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from mkb.runs.ranking import best_variant, takes_the_lead
from mkb.runs.records import RevisionPlan, Sample, Trial


@dataclass(frozen=True)
class Iteration:
    number: int
    plan: RevisionPlan | None
    base: Trial | None  # The kernel that the iteration set out to change.
    base_number: int | None
    variants: tuple[Trial, ...]  # The kernels of one reply. Empty where no kernel came of the plan.
    tuning: Trial | None  # What a search of the best variant's tunables came to.
    leads: bool  # Whether one of its kernels was correct, and the best of the try so far.

    @property
    def trial(self) -> Trial | None:
        """The best variant, as the model wrote it."""
        return best_variant(self.variants)

    @property
    def tuned(self) -> Trial | None:
        """The best variant with other values for its tunables, if those were faster."""
        return self.tuning if self.tuning and self.trial and self.tuning.kernel != self.trial.kernel else None

    @property
    def result(self) -> Trial | None:
        return self.tuned or self.trial


def iterations_of(sample: Sample) -> list[Iteration]:
    plans = {step.iteration: step for step in sample.steps if isinstance(step, RevisionPlan)}
    trials, numbers = sample.trials, _numbers(sample)
    places: dict[int, list[int]] = defaultdict(list)
    for place, number in enumerate(numbers):
        places[number].append(place)
    iterations: list[Iteration] = []
    leader: Trial | None = None
    for number in sorted({*plans, *places}):
        plan, own, before = plans.get(number), [trials[place] for place in places[number]], leader
        base = plan.base if plan else _parent(trials, places[number][0])
        for trial in own:
            leader = trial if takes_the_lead(trial, leader) else leader
        iterations.append(
            Iteration(
                number,
                plan,
                base=None if base is None else trials[base],
                base_number=None if base is None else numbers[base],
                variants=_variants(own),
                tuning=next((trial for trial in own if trial.tuning), None),
                leads=bool(leader and leader is not before and leader.evaluation.correct),
            )
        )
    return iterations


def _numbers(sample: Sample) -> list[int]:
    """Returns each trial's iteration. A trial that names none belongs to the reply before it, or else stands alone."""
    numbers, following = [], 1
    for step in sample.steps:
        if isinstance(step, Trial):
            numbers.append(step.iteration or following)
            following = numbers[-1] + 1
        else:
            following = step.iteration
    return numbers


def _parent(trials: Sequence[Trial], place: int) -> int | None:
    """Returns the place of the kernel that a trial was timed with, or else of the trial before it."""
    over = trials[place].evaluation.over_parent
    timed_with = (each for each in range(place) if over and trials[each].evaluation.kernel_hash == over.parent_hash)
    return next(timed_with, place - 1 if place else None)


def _variants(trials: Sequence[Trial]) -> tuple[Trial, ...]:
    """Returns the first trial of each kernel that a model wrote. Later trials time it with another kernel."""
    firsts: dict[str, Trial] = {}
    for trial in trials:
        firsts.setdefault(trial.kernel.hash, trial)
    return tuple(trial for trial in firsts.values() if not trial.tuning)
