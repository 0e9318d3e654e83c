"""The farm's Evaluator."""

from functools import lru_cache
from typing import Protocol, TypeVar

from mkb.errors import Fault, MkbError
from mkb.farm.schema import EvaluationRequest, ExaminationRequest, Job, Offer
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.judge.findings import Findings
from mkb.kernel import Kernel
from mkb.pipeline import worth_examining
from mkb.targets.device import Device
from mkb.tasks import catalog
from mkb.tasks.task import Task

Result = TypeVar("Result", Evaluation, Findings)

# What a job can fail of that another job would fail of too.
_LASTING = ("bad_task", "bad_model", "too_large", "too_slow", "bad_option")


class Desk(Protocol):
    """Where jobs are handed in: the API for a client, and the database itself for an agent worker."""

    def upload(self, task: Task) -> str:
        """The task's id."""

    def carry_out(self, request: EvaluationRequest) -> Job:
        """Submits a job, and gives it once it has ended."""


class FarmEvaluator:
    """Evaluates kernels on a farm, all under the same conditions. Several threads may share one."""

    def __init__(
        self, desk: Desk, offer: Offer, timeout: float, run: str | None = None, *, any_form: bool = False
    ) -> None:
        """With `any_form`, each kernel has the form that its source shows, and not the offer's."""
        self._desk, self._offer, self._any_form = desk, offer, any_form
        self._common = {
            "target": offer.target,
            "isa": offer.conditions.isa,
            "threads": offer.conditions.threads,
            "timeout": timeout,
            "run": run,
        }
        self._ids: dict[tuple[str, str], str] = {}

    @property
    def conditions(self) -> Conditions:
        return self._offer.conditions

    @property
    def device(self) -> Device:
        return self._offer.device

    def evaluate(self, task: Task, kernel: Kernel, *, seed: int | None = None) -> Evaluation:
        """Passing an earlier evaluation's `seed` repeats its inputs."""
        evaluation = self._result(EvaluationRequest.of(**self._fields(task, kernel), seed=seed), Evaluation)
        if evaluation.task_hash != task.hash:
            raise MkbError("different_task", f"the farm's {task.id} is not this one; install the farm's release of mkb")
        return evaluation

    def examine(self, task: Task, kernel: Kernel, evaluation: Evaluation) -> Findings:
        if not worth_examining(evaluation):
            return Findings()
        request = ExaminationRequest.of(**self._fields(task, kernel), seed=evaluation.seed, correct=evaluation.correct)
        return self._result(request, Findings)

    def _fields(self, task: Task, kernel: Kernel) -> dict[str, object]:
        if (task.id, task.hash) not in self._ids:
            self._ids[task.id, task.hash] = id_on_farm(self._desk, task)
        form = kernel.form if self._any_form else self.conditions.form
        # The offer's compiler may be on a builder that lacks another form.
        tools = {"form": form, "compiler": self.conditions.compiler if form == self.conditions.form else None}
        return {**self._common, **tools, "task": self._ids[task.id, task.hash], "files": kernel.files}

    def _result(self, request: EvaluationRequest, kind: type[Result]) -> Result:
        job = self._desk.carry_out(request)
        if not isinstance(job.result, kind):
            raise error_of(job)
        return job.result


def id_on_farm(desk: Desk, task: Task) -> str:
    """Uploads the task, unless it is the catalog's."""
    listed = task.catalog_version == catalog.VERSION and task.id in catalog.listings()
    return task.id if listed and catalog_task(task.id).hash == task.hash else desk.upload(task)


def error_of(job: Job) -> MkbError:
    """Why a job that has ended has no result."""
    if not job.error:
        return MkbError("cancelled", f"job {job.id} was cancelled")
    lasting = job.kind == "run" or job.error.code in _LASTING
    return (MkbError if lasting else Fault)(job.error.code, job.error.message)


@lru_cache(maxsize=32)
def catalog_task(task_id: str) -> Task:
    from mkb.tasks.lookup import load_task  # It imports ONNX, which the API has no use for.

    return load_task(task_id)
