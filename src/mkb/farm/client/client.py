"""The Python client."""

from collections.abc import Iterable, Iterator
from typing import Self

from mkb.farm.client.api import Api
from mkb.farm.client.evaluator import id_on_farm
from mkb.farm.client.remote import RemoteEvaluator
from mkb.farm.schema import (
    EvaluationRequest,
    Event,
    FarmOptions,
    Job,
    JobKind,
    JobSummary,
    JudgedKernel,
    RunRequest,
    State,
)
from mkb.judge.evaluation import Status
from mkb.kernels.kernel import Kernel
from mkb.tasks.task import Task


class Client:
    """A team's connection to a farm, which threads may share. The arguments default to MKB_SERVER and MKB_TOKEN."""

    def __init__(self, server: str | None = None, token: str | None = None) -> None:
        self._api = Api(server, token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._api.close()

    def evaluator(self, **options: object) -> RemoteEvaluator:
        """Returns an Evaluator on this farm. The options are a LocalEvaluator's, except for the sandbox's."""
        return RemoteEvaluator(self._api, FarmOptions.of(**options))

    def submit(self, task: Task | str, kernel: Kernel, *, parent: Kernel | None = None, **options: object) -> str:
        """Queues an evaluation, and returns its id. The options are those of POST /evaluations."""
        sources = {"files": kernel.files, "parent": parent and parent.files}
        return self._api.submit(EvaluationRequest.of(task=self._id(task), **sources, **options)).id

    def start_run(self, solver: str, tasks: Iterable[Task | str] | None = None, **options: object) -> str:
        """Queues a run, and returns its id. The options are those of POST /runs."""
        ids = None if tasks is None else [self._id(task) for task in tasks]
        return self._api.submit(RunRequest.of(solver=solver, tasks=ids, **options)).id

    def job(self, job_id: str) -> Job:
        return self._api.job(job_id)

    def wait(self, job_id: str) -> Job:
        """Returns the job once it is done, failed or cancelled."""
        return self._api.wait(job_id)

    def follow(self, job_id: str) -> Iterator[Event]:
        """Yields the job's events as they happen, from first to last."""
        return self._api.events(job_id)

    def cancel(self, job_id: str) -> Job:
        return self._api.cancel(job_id)

    def jobs(
        self, *, state: State | None = None, kind: JobKind | None = None, run: str | None = None
    ) -> Iterator[JobSummary]:
        """Yields the team's jobs, newest first."""
        return self._api.jobs(state=state, kind=kind, run=run)

    def kernels(
        self, *, scope: str = "all", task: str | None = None, status: Status | None = None
    ) -> Iterator[JudgedKernel]:
        """Yields evaluations with their sources, newest first. `scope` is `own`, `published`, or `all` for both."""
        return self._api.kernels(scope=scope, task=task, status=status)

    def publish(self, job_id: str, *, published: bool = True) -> int:
        """Publishes or withdraws an evaluation's kernel, or all of a run's, and returns the number of kernels.

        Every team can read a published kernel.
        """
        return self._api.publish(job_id, published=published).kernels

    def _id(self, task: Task | str) -> str:
        return task if isinstance(task, str) else id_on_farm(self._api, task)
