"""The second measurement of a task's winning kernel, which is the measurement that a run counts."""

from dataclasses import dataclass

from mkb.judge.evaluation import Evaluation
from mkb.reports import text
from mkb.runs.records import TaskRecord, Trial


@dataclass(frozen=True)
class SecondMeasurement:
    first: Trial
    second: Trial

    def __str__(self) -> str:
        return (
            f"The winning kernel first gave {_figure(self.first.evaluation)}. The best of several results flatters a "
            f"kernel, so the run evaluated it again on fresh inputs, and counts that result: "
            f"{_figure(self.second.evaluation)}."
        )


def second_measurement(record: TaskRecord) -> SecondMeasurement | None:
    """Returns the two trials of the task's winner, or None if the trial that counts was the kernel's first."""
    if not (best := record.best):
        return None
    trials = [trial for sample in record.samples for trial in sample.trials]
    before = trials[: trials.index(best)] if best in trials else trials
    same = (trial for trial in before if trial.kernel == best.kernel and trial.evaluation.correct)
    first = max(same, key=lambda trial: trial.evaluation.rank, default=None)
    return SecondMeasurement(first, best) if first else None


def _figure(evaluation: Evaluation) -> str:
    if evaluation.speedup:
        return text.speedup(evaluation.speedup, estimated=evaluation.conditions.estimated)
    return text.cost(evaluation.kernel_us, evaluation.kernel_cycles) if evaluation.kernel_cost else evaluation.status
