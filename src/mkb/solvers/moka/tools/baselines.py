"""Measures what a first kernel is up against, once for each task and conditions."""

from datetime import date
from pathlib import Path

from mkb.frozen import digest
from mkb.judge.baseline import Baseline
from mkb.pipeline.evaluator import Evaluator
from mkb.system.home import cached
from mkb.tasks.task import Task


def baseline_of(task: Task, evaluator: Evaluator) -> Baseline | None:
    """Returns the engine's cost and the hardware's limits, or None on a target that gives no speed.

    The figures only guide a model. Samples and runs that are compared should get the same first prompt, so the figures
    are kept, but only for the day, since they may come from a busy machine.
    """
    if evaluator.conditions.timing == "none":
        return None

    def measure(folder: Path) -> None:
        (folder / "baseline.json").write_text(evaluator.baseline(task).model_dump_json())

    folder = cached("baselines", digest(task.hash, evaluator.conditions.model_dump_json(), str(date.today())), measure)
    return Baseline.model_validate_json((folder / "baseline.json").read_bytes())
