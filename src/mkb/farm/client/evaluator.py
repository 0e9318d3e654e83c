"""The farm's Evaluator."""

from functools import lru_cache
from typing import Protocol, TypeVar

from mkb.compiler.device import Device
from mkb.errors import Fault, MkbError
from mkb.farm.schema import BaselineRequest, EvaluationRequest, ExaminationRequest, FarmOptions, Job, Offer, TaskRequest
from mkb.judge.baseline import Baseline
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.judge.findings import Findings
from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import worth_examining
from mkb.pipeline.options import Measuring
from mkb.tasks import catalog
from mkb.tasks.task import Task
from mkb.tasks.untrusted import trusting

_Result = TypeVar("_Result", Baseline, Evaluation, Findings)

# Codes of the errors that submitting the job again would not cure.
_LASTING = ("bad_task", "bad_model", "too_large", "too_slow", "bad_option", "no_fp16", "quota_exceeded")


class JobQueue(Protocol):
    """A place to submit jobs: the API for a client, and the database itself for an agent worker."""

    def upload(self, task: Task) -> str:
        """Stores a task on the farm, and returns its id."""

    def carry_out(self, request: TaskRequest) -> Job:
        """Submits a job, and returns the job once it has ended."""


class FarmEvaluator:
    """An Evaluator that runs kernels on a farm, all under the same conditions. Several threads may share it."""

    def __init__(self, queue: JobQueue, offer: Offer, options: Measuring, run: str | None = None) -> None:
        self._queue, self._offer, self._run = queue, offer, run
        self._options = FarmOptions.of(**options.measuring | {"target": offer.target})
        self._ids: dict[tuple[str, str], str] = {}

    @property
    def conditions(self) -> Conditions:
        return self._offer.conditions

    @property
    def device(self) -> Device:
        return self._offer.device

    def baseline(self, task: Task) -> Baseline:
        return self._result(BaselineRequest.of(**self._task_fields(task) | {"form": None}), Baseline)

    def evaluate(
        self, task: Task, kernel: Kernel, *, parent: Kernel | None = None, seed: int | None = None
    ) -> Evaluation:
        """Returns the farm's evaluation of the kernel. Passing an earlier evaluation's `seed` repeats its inputs."""
        request = EvaluationRequest.of(**self._fields(task, kernel), parent=parent and parent.files, seed=seed)
        evaluation = self._result(request, Evaluation)
        if evaluation.task_hash != task.hash:
            raise MkbError("different_task", f"the farm's {task.id} is not this one; install the farm's release of mkb")
        return evaluation

    def examine(self, task: Task, kernel: Kernel, evaluation: Evaluation) -> Findings:
        if not worth_examining(evaluation):
            return Findings()
        request = ExaminationRequest.of(**self._fields(task, kernel), seed=evaluation.seed, correct=evaluation.correct)
        return self._result(request, Findings).with_estimate_of(evaluation)

    def _task_fields(self, task: Task) -> dict[str, object]:
        if (task.id, task.hash) not in self._ids:
            self._ids[task.id, task.hash] = id_on_farm(self._queue, task)
        return {**self._options.measuring, "run": self._run, "task": self._ids[task.id, task.hash]}

    def _fields(self, task: Task, kernel: Kernel) -> dict[str, object]:
        form = self._options.form or kernel.form
        # The offer's compiler may be on a builder that lacks another form.
        tools = {"form": form, "compiler": self.conditions.compiler if form == self.conditions.form else None}
        return {**self._task_fields(task), **tools, "files": kernel.files}

    def _result(self, request: TaskRequest, kind: type[_Result]) -> _Result:
        job = self._queue.carry_out(request)
        if not isinstance(job.result, kind):
            raise error_of(job)
        return job.result


def id_on_farm(queue: JobQueue, task: Task) -> str:
    """Returns the task's id on the farm, after uploading the task unless it is in the catalog."""
    listing = catalog.all_listings().get(task.id)
    listed = listing and task.catalog_version == listing.suite.version
    return task.id if listed and catalog_task(task.id).hash == task.hash else queue.upload(task)


def error_of(job: Job) -> MkbError:
    """Returns the error that says why an ended job has no result."""
    if not job.error:
        return MkbError("cancelled", f"job {job.id} was cancelled")
    lasting = job.kind == "run" or job.error.code in _LASTING
    return (MkbError if lasting else Fault)(job.error.code, job.error.message)


@lru_cache(maxsize=32)
def catalog_task(task_id: str) -> Task:
    from mkb.graphs.lookup import load_task  # That module imports ONNX, which the API has no use for.

    with trusting():
        return load_task(task_id)
