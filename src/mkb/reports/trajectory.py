"""The steps by which a solver reached its kernel, for reports on tries that took more than one step."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mkb.kernels.kernel import Kernel
from mkb.reports import text
from mkb.reports.tables import Table
from mkb.reports.winner import SecondMeasurement, second_measurement
from mkb.runs.history import Iteration, iterations_of
from mkb.runs.metrics import Report
from mkb.runs.records import TaskRecord, Trial
from mkb.runs.settings import Settings
from mkb.tuning.tunables import spelled

_MOST_IN_A_TERMINAL = 3
_LONGEST_CELL = 60


@dataclass(frozen=True)
class TrajectoryStep:
    iteration: Iteration
    start: str  # The role that planned the step, and the iteration whose kernel it started from.
    status: str
    speedup: float | None
    estimated: bool

    @property
    def result(self) -> str:
        return text.speedup(self.speedup, estimated=self.estimated) if self.speedup else self.status

    @property
    def change(self) -> str:
        """How the step's kernel did in turns with its parent, and what tuning added."""
        trial, tuned = self.iteration.trial, self.iteration.tuned
        parts = [_gain(trial)] if trial and trial.evaluation.over_parent else []
        parts += [f"tuned {_gain(tuned)}"] if tuned and tuned.evaluation.over_parent else []
        return ", ".join(parts + ["new best"] * bool(self.iteration.leads and parts))

    @property
    def variants(self) -> list[str]:
        """A line for each kernel of the step's reply, if it had several."""
        variants, plan = self.iteration.variants, self.iteration.plan
        names = plan.content.get("variants", ()) if plan else ()
        if len(names) != len(variants):
            names = tuple(str(number) for number in range(1, len(variants) + 1))
        lines = [f"{name}: {_gain(trial)}" for name, trial in zip(names, variants, strict=True)]
        return lines if len(lines) > 1 else []

    @property
    def tuning(self) -> str | None:
        if not (tuning := self.iteration.tuning and self.iteration.tuning.tuning):
            return None
        found = f"{spelled(tuning.values)} won" if tuning.values else "none beat the written values"
        return f"Of {text.count(tuning.tried, 'candidate')}, {found}"

    def holds(self, trial: Trial) -> bool:
        """Returns whether a trial is this step's, or times this step's kernel with another kernel."""
        return trial.iteration == self.iteration.number if trial.iteration else trial == self.iteration.trial

    def diff(self) -> list[str]:
        base, result = self.iteration.base, self.iteration.result
        return _diff(base.kernel if base else None, result.kernel) if result else []


@dataclass(frozen=True)
class Trajectory:
    task: str
    title: str
    steps: Sequence[TrajectoryStep]
    ending: str | None
    again: SecondMeasurement | None  # Only in the trajectory that has the task's winner.
    linked: bool  # Whether each step came from an earlier step. Otherwise the steps may be independent samples.


def trajectories(report: Report) -> Iterator[Trajectory]:
    every = (each for record in report.records for each in trajectories_of(record, report.settings))
    return (trajectory for trajectory in every if len(trajectory.steps) > 1)


def trajectories_of(record: TaskRecord, settings: Settings) -> Iterator[Trajectory]:
    """Yields a trajectory for each sample, however short.

    Of a `client` run, a farm knows only the evaluations, and not which were samples and which iterations.
    """
    again, linked = second_measurement(record), settings.solver != "client"
    for number, sample in enumerate(record.samples, 1):
        title = record.task.id + (f", sample {number}" if settings.samples > 1 else "")
        steps = list(map(_step, iterations_of(sample)))
        if not linked:
            steps = [_unlinked(step) for step in steps if not (again and step.iteration.trial == again.second)]
        won = again if again and again.first in sample.trials else None
        yield Trajectory(record.task.id, title, steps, sample.ending, won, linked)


def iteration_table(report: Report) -> Table | None:
    """Returns a table of the run's iterations, or None if there is no trajectory or too many for a terminal."""
    found = list(trajectories(report))
    if not 0 < len(found) <= _MOST_IN_A_TERMINAL:
        return None
    rows = [
        [
            trajectory.title if step is trajectory.steps[0] else "",
            str(step.iteration.number),
            step.start,
            text.shortened(step.iteration.plan.summary if step.iteration.plan else "", _LONGEST_CELL),
            step.result,
            step.change,
        ]
        for trajectory in found
        for step in trajectory.steps
    ]
    return Table(("task", "#", "step", "plan", "result", "over its parent"), rows, (1, 4))


def _step(iteration: Iteration) -> TrajectoryStep:
    base = iteration.base_number
    if iteration.plan:
        start = f"{iteration.plan.role}, from {base}"
    elif iteration.trial and iteration.trial.iteration and base:
        start = f"new approach, against {base}"
    else:
        start = f"next kernel, from {base}" if base else "first kernel"
    if not iteration.result:
        status = "at_limit" if iteration.plan and "at_limit" in iteration.plan.content else "no_kernel"
        return TrajectoryStep(iteration, start, status, None, estimated=False)
    evaluation = iteration.result.evaluation
    return TrajectoryStep(iteration, start, evaluation.status, evaluation.speedup, evaluation.conditions.estimated)


def _unlinked(step: TrajectoryStep) -> TrajectoryStep:
    return replace(step, iteration=replace(step.iteration, base=None, base_number=None), start="from the client")


def _gain(trial: Trial) -> str:
    if not (over := trial.evaluation.over_parent):
        return trial.evaluation.status
    return text.speedup(over.gain) + ("" if over.wins or over.loses else " (within noise)")


def _diff(before: Kernel | None, after: Kernel) -> list[str]:
    old = before.files if before else {}
    return [
        line
        for name in sorted({*old, *after.files})
        for line in difflib.unified_diff(
            old.get(name, "").splitlines(), after.files.get(name, "").splitlines(), name, name, lineterm=""
        )
    ]
