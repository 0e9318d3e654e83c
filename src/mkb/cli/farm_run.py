"""`mkb run` on a farm. The run's folder fills as it would locally, and records the id of the run's job."""

import sys
from collections.abc import Callable, Sequence

from pydantic import ValidationError

from mkb.cli.output import plain
from mkb.errors import MkbError
from mkb.farm.client.api import Api
from mkb.farm.client.evaluator import FarmEvaluator, error_of, id_on_farm
from mkb.farm.schema import FarmOptions, Job, RunRequest
from mkb.frozen import Frozen
from mkb.runs.folder import RunFolder
from mkb.runs.records import TaskRecord
from mkb.runs.settings import MODEL_SETTINGS, Settings
from mkb.solvers.choose import choose_solver
from mkb.solvers.folder import is_outdated
from mkb.solvers.registry import SOLVERS
from mkb.solvers.replay import recording_of
from mkb.solvers.run import Run
from mkb.system.files import write_file
from mkb.tasks.task import Task


class _Link(Frozen):
    """The content of farm.json, which links a run's folder to its job on the farm."""

    job: str
    request: RunRequest


class FarmRun:
    def __init__(self, folder: RunFolder, settings: Settings) -> None:
        self._folder, self._settings, self._link_path = folder, settings, folder.path / "farm.json"
        self._api = Api()
        self._options = FarmOptions.of(**settings.measuring)
        self._offer = self._api.offer(self._options)
        self.conditions = self._offer.conditions

    def solve_all(self, tasks: Sequence[Task], on_finished: Callable[[TaskRecord], None]) -> None:
        ids = [id_on_farm(self._api, task) for task in tasks]
        shared = self._settings.model_dump(include=set(RunRequest.model_fields)) | {"target": self._offer.target}
        if self._can_be_hosted():
            request = RunRequest.of(**shared, tasks=ids)
            earlier = self._earlier(request)
            # A farm takes no steps from a client, so a run that began elsewhere goes on here.
            if earlier or not any(self._folder.record(task).samples for task in self._folder.manifest().tasks):
                self._follow(self._start(request, earlier), on_finished)
                return
        make_solver = choose_solver(self._settings)
        # The farm is told nothing of a recording, whose name is a path.
        named = {name: None for name in MODEL_SETTINGS if recording_of(shared[name])}
        request = RunRequest.of(**shared | named | {"solver": "client", "samples": 1}, tasks=ids)
        before = self._records()
        has_work = any(not before[t.id].done or is_outdated(self._settings, t, before[t.id]) for t in tasks)
        job_id = self._start(request, self._earlier(request), has_work=has_work)
        evaluator = FarmEvaluator(self._api, self._offer, self._options, run=job_id)
        Run(self._folder, self._settings, make_solver, evaluator).solve_all(tasks, on_finished)
        records = self._records()
        if all(record.done for record in records.values()):
            self._api.finish(job_id, [id for id, task in zip(ids, tasks, strict=True) if not records[task.id].best])

    def _records(self) -> dict[str, TaskRecord]:
        return {task.id: self._folder.record(task) for task in self._folder.manifest().tasks}

    def _can_be_hosted(self) -> bool:
        settings = self._settings
        replays = any(recording_of(getattr(settings, name)) for name in MODEL_SETTINGS)
        return settings.solver in SOLVERS and not (settings.api_base or settings.prompts or replays)

    def _earlier(self, request: RunRequest) -> Job | None:
        """Returns the folder's latest job, if the job was made for the same request and this farm has it."""
        try:
            link = _Link.model_validate_json(self._link_path.read_bytes())
            return None if link.request.differences(request) else self._api.job(link.job)
        except (FileNotFoundError, ValidationError):
            return None
        except MkbError as error:
            if error.code != "unknown_job":
                raise
            return None

    def _start(self, request: RunRequest, earlier: Job | None, *, has_work: bool = False) -> str:
        """Returns the id of the earlier job, if it is open or has nothing left to do, or else of a new job."""
        closing = earlier and request.solver == "client" and earlier.stage != "client"
        if earlier and closing:
            earlier = self._api.wait(earlier.id)
        if earlier and (not earlier.ended or (getattr(earlier.result, "complete", False) and not has_work)):
            job_id = earlier.id
        else:
            job_id = self._api.submit(request.model_copy(update={"resumes": earlier and earlier.id})).id
            write_file(self._link_path, _Link(job=job_id, request=request).model_dump_json(indent=1))
        print(f"This is run {job_id} on {self._api.server}", file=sys.stderr)
        return job_id

    def _follow(self, job_id: str, on_finished: Callable[[TaskRecord], None]) -> None:
        announced = set()
        with self._api.cancelling_on_exit(job_id):
            for event in self._api.events(job_id):
                if event.task and event.task not in announced:  # A run that changes workers names its tasks again.
                    announced.add(event.task)
                    record = self._api.record(job_id, event.task)
                    self._folder.adopt(record)
                    on_finished(record)
                elif event.state == "queued" and event.number > 1:
                    print(plain(f"The run is queued: {event.message}"), file=sys.stderr)
        job = self._api.job(job_id)
        try:
            copy_records(self._api, job_id, self._folder)
        except MkbError as error:
            if error.code != "not_started":
                raise
        if not job.result:
            raise error_of(job)


def copy_records(api: Api, job_id: str, folder: RunFolder) -> None:
    """Copies from the farm the record of each task that the folder does not have as finished."""
    theirs, ours = api.manifest(job_id), folder.manifest()
    if (theirs.conditions, set(theirs.tasks)) != (ours.conditions, set(ours.tasks)):
        raise MkbError(
            "different_run",
            f"the farm ran other tasks or under other conditions ({theirs.conditions}) than {folder.path} says; "
            f"fetch its results with `mkb jobs download {job_id} --out DIR`",
        )
    for task in ours.tasks:
        if not folder.record(task).done:
            folder.adopt(api.record(job_id, task.id))
