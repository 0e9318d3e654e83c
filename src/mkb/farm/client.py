"""The Python client."""

from collections.abc import Iterable, Iterator
from typing import Self

from mkb.farm.evaluator import FarmEvaluator, id_on_farm
from mkb.farm.remote import Api
from mkb.farm.schema import EvaluationRequest, Event, Job, JobSummary, JudgedKernel, Kind, Measuring, RunRequest, State
from mkb.judge.evaluation import Status
from mkb.kernel import Kernel
from mkb.pipeline import check_options
from mkb.tasks.task import Task


class Client:
    """A team's connection to a farm, which threads may share. It defaults to MKB_SERVER and MKB_TOKEN."""

    def __init__(self, server: str | None = None, token: str | None = None) -> None:
        self._api = Api(server, token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._api.close()

    def evaluator(
        self,
        *,
        target: str = "host",
        form: str | None = None,
        isa: str = "engine",
        threads: int = 1,
        timeout: float = 10,
    ) -> FarmEvaluator:
        """An Evaluator, to use as you would a LocalEvaluator."""
        check_options(form, threads, timeout)
        measuring = Measuring.of(target=target, form=form, isa=isa, threads=threads, timeout=timeout)
        return FarmEvaluator(self._api, self._api.offer(measuring), timeout, any_form=form is None)

    def submit(self, task: Task | str, kernel: Kernel, **options: object) -> str:
        """Queues an evaluation, and gives its id. The options are those of POST /evaluations."""
        return self._api.submit(EvaluationRequest.of(task=self._id(task), files=kernel.files, **options)).id

    def start_run(self, solver: str, tasks: Iterable[Task | str] | None = None, **options: object) -> str:
        """Queues a run, and gives its id. The options are those of POST /runs."""
        ids = None if tasks is None else [self._id(task) for task in tasks]
        return self._api.submit(RunRequest.of(solver=solver, tasks=ids, **options)).id

    def job(self, job_id: str) -> Job:
        return self._api.job(job_id)

    def wait(self, job_id: str) -> Job:
        """The job, once it is done, failed or cancelled."""
        return self._api.wait(job_id)

    def follow(self, job_id: str) -> Iterator[Event]:
        """The job's events as they happen, from its first to its last."""
        return self._api.events(job_id)

    def cancel(self, job_id: str) -> Job:
        return self._api.cancel(job_id)

    def jobs(
        self, *, state: State | None = None, kind: Kind | None = None, run: str | None = None
    ) -> Iterator[JobSummary]:
        """The newest first."""
        return self._api.jobs(state=state, kind=kind, run=run)

    def kernels(
        self, *, scope: str = "all", task: str | None = None, status: Status | None = None
    ) -> Iterator[JudgedKernel]:
        """Evaluations with their sources, the newest first: the team's `own`, the `published`, or `all` of those."""
        return self._api.kernels(scope=scope, task=task, status=status)

    def publish(self, job_id: str, *, published: bool = True) -> int:
        """Lets every team read an evaluation's kernel, or all of a run's, or undoes that. Gives their number."""
        return self._api.publish(job_id, published=published).kernels

    def _id(self, task: Task | str) -> str:
        return task if isinstance(task, str) else id_on_farm(self._api, task)
