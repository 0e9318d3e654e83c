"""A sample's steps, read as iterations: a plan, the kernel that followed the plan, and the kernel's evaluation."""

from dataclasses import dataclass, replace

from mkb.runs.records import RevisionPlan, Sample, Trial


@dataclass(frozen=True)
class Iteration:
    number: int
    plan: RevisionPlan | None
    base: Trial | None  # The kernel that the iteration set out to change.
    base_number: int | None
    trial: Trial | None  # None where no kernel came of the plan.


def iterations_of(sample: Sample) -> list[Iteration]:
    iterations: list[Iteration] = []
    number = 0
    for step in sample.steps:
        evaluated = [iteration for iteration in iterations if iteration.trial]
        if isinstance(step, RevisionPlan):
            base = evaluated[step.base]
            iterations.append(Iteration(step.iteration, step, base.trial, base.number, None))
        elif not isinstance(step, Trial):
            number = step.iteration - 1
        elif iterations and not iterations[-1].trial:
            iterations[-1] = replace(iterations[-1], trial=step)
        else:  # A first kernel, or a kernel from a solver that records no plans.
            number += 1
            last = evaluated[-1] if evaluated else None
            iterations.append(
                Iteration(number, None, last.trial if last else None, last.number if last else None, step)
            )
    return iterations
