"""Decides which judged kernels may be trained on. Every row of a data set is made of kernels that pass."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property

from mkb.graphs.lookup import load_tasks
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.kernels.copies import file_fingerprints, quotes_library
from mkb.runs.records import Trial
from mkb.tasks import catalog
from mkb.tasks.task import Task
from mkb.training.sources import Batch
from mkb.training.splits import Split, all_held_out_ids, is_held_out


class Reason(StrEnum):
    TEST_TASK = "for a task of the test side"
    UNKNOWN_TASK = "for a task that is not in the catalog; give its file with --tasks"
    OTHER_TARGET = "judged under other conditions; see --target, --form, --engine, --isa, --precision and --threads"
    LIBRARY = "with code from the library, which also solves test tasks; --split none keeps them"
    TEST_CODE = "with a file that was also tried on a test task"
    NAMES_TEST_TASK = "naming a test task"
    NOT_CORRECT = "not correct, or not every time"
    TOO_SLOW = "below --min-speedup"
    NO_REPLY = "that cannot be written as a reply"
    DUPLICATE = "with the same code as another for the task"


@dataclass(frozen=True)
class TrainingFilter:
    batches: Sequence[Batch]
    split: Split
    conditions: Conditions
    own_tasks: Sequence[Task]

    def task_of(self, evaluation: Evaluation) -> Task | None:
        """Returns an evaluation's task, if known. The lookup is by hash, since a run records only names and hashes."""
        listing = catalog.all_listings().get(evaluation.task)
        suite = listing.suite if listing else catalog.OPERATORS
        return self._own_tasks.get(evaluation.task_hash) or _listed(suite).get(evaluation.task_hash)

    def objection(self, trial: Trial, batch: Batch) -> Reason | None:
        """Returns the reason why no row may show this kernel, as an answer or in a prompt, or None."""
        if self._is_test(trial.evaluation):
            return Reason.TEST_TASK
        if not self.task_of(trial.evaluation):
            return Reason.UNKNOWN_TASK
        if _setting(trial.evaluation.conditions) != _setting(self.conditions):
            return Reason.OTHER_TARGET
        if self.split == "none":
            return None
        # An earlier release's library has other code, so the solver's name counts too.
        if batch.source.solver == "library" or quotes_library(trial.kernel):
            return Reason.LIBRARY
        if file_fingerprints(trial.kernel) & self._test_files:
            return Reason.TEST_CODE
        return Reason.NAMES_TEST_TASK if self.names_test_task(trial.kernel.files.values()) else None

    def is_verified(self, trial: Trial) -> bool:
        return _identity(trial) not in self._failures

    def may_show_plans(self, batch: Batch) -> bool:
        """Returns whether rows may show a batch's plans, which requires that the batch has no test or unknown task.

        MoKA's planners read the plans of the run's other tasks, and may pass on what they read.
        """
        return self.split == "none" or all(
            self.task_of(trial.evaluation) and not self._is_test(trial.evaluation) for trial in batch.trials
        )

    def names_test_task(self, texts: Iterable[str]) -> bool:
        return any(not self._test_ids.isdisjoint(re.findall(r"\w+", text)) for text in texts)

    def _is_test(self, evaluation: Evaluation) -> bool:
        task = self.task_of(evaluation)
        return evaluation.task in self._test_ids or bool(task and is_held_out(task, self.split))

    @cached_property
    def _test_ids(self) -> set[str]:
        return set(all_held_out_ids(self.split))

    @cached_property
    def _own_tasks(self) -> dict[str, Task]:
        return {task.hash: task for task in self.own_tasks}

    @cached_property
    def _test_files(self) -> set[str]:
        tried = (trial for batch in self.batches for trial in batch.trials if self._is_test(trial.evaluation))
        return {file for trial in tried for file in file_fingerprints(trial.kernel)}

    @cached_property
    def _failures(self) -> set[tuple[object, ...]]:
        return {_identity(trial) for batch in self.batches for trial in batch.trials if not trial.evaluation.correct}


@cache
def _listed(suite: catalog.Suite) -> dict[str, Task]:
    return {task.hash: task for task in load_tasks(catalog.listings(suite))}


def _setting(conditions: Conditions) -> tuple[object, ...]:
    """Returns the conditions that a prompt states, and that a kernel is therefore written for."""
    return (
        conditions.form,
        conditions.device,
        conditions.engine,
        conditions.isa,
        conditions.precision,
        conditions.threads,
    )


def _identity(trial: Trial) -> tuple[object, ...]:
    return trial.evaluation.task_hash, _setting(trial.evaluation.conditions), trial.kernel.hash
