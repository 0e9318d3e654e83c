"""Judged kernels, gathered from runs' folders and from a farm."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from mkb.errors import MkbError
from mkb.farm.client.api import Api
from mkb.frozen import Frozen
from mkb.kernels.kernel import Kernel
from mkb.runs.folder import RunFolder
from mkb.runs.history import iterations_of
from mkb.runs.records import Manifest, RevisionPlan, Sample, TaskName, TaskRecord, Trial


class Source(Frozen):
    """The run or job that a kernel came from.

    An unknown field is empty, never null, because `datasets` takes a column's type from the first rows.
    """

    place: str  # A run's folder, or a job on a farm.
    team: str = ""
    solver: str = ""
    model: str = ""


@dataclass(frozen=True)
class Change:
    before: Trial
    after: Trial
    plan: RevisionPlan | None


@dataclass(frozen=True)
class Batch:
    """The kernels that one run, or one job of a farm, has judged."""

    source: Source
    trials: list[Trial]
    changes: list[Change] = field(default_factory=list)


def from_folder(folder: RunFolder) -> Batch:
    return _from_run(folder.name, "", folder.manifest(), folder.record)


def from_farm(api: Api) -> Iterator[Batch]:
    """Yields the team's runs, which have the steps, and then the team's other kernels and all published kernels."""
    in_runs = set()
    for batch in _own_runs(api):
        in_runs |= {(trial.evaluation.kernel_hash, trial.evaluation.seed) for trial in batch.trials}
        yield batch
    for judged in api.kernels(limit=100):
        if (judged.evaluation.kernel_hash, judged.evaluation.seed) not in in_runs:
            trial = Trial(kernel=Kernel(files=judged.files), evaluation=judged.evaluation, seconds=0)
            yield Batch(Source(place=f"job {judged.job}", team=judged.team), [trial])


def _own_runs(api: Api) -> Iterator[Batch]:
    # An admin's token lists every team's jobs, but only its own team's kernels.
    team = next((judged.team for judged in api.kernels(scope="own", limit=1)), None)
    for job in api.jobs(kind="run"):
        if job.team == team:
            try:
                yield _from_run(f"job {job.id}", job.team, api.manifest(job.id), partial(_record, api, job.id))
            except MkbError as error:
                if error.code not in ("not_started", "unknown_job"):  # A job is unknown if it was just pruned.
                    raise


def _record(api: Api, run_id: str, task: TaskName) -> TaskRecord:
    return api.record(run_id, task.id)


def _from_run(place: str, team: str, manifest: Manifest, record: Callable[[TaskName], TaskRecord]) -> Batch:
    settings = manifest.settings
    model = settings.coder_model or settings.model or ""
    batch = Batch(Source(place=place, team=team, solver=settings.solver, model=model), [])
    for each in map(record, manifest.tasks):
        trials = [trial for sample in each.samples for trial in sample.trials]
        batch.trials.extend(trials + ([each.best] if each.best and each.best not in trials else []))
        batch.changes.extend(change for sample in each.samples for change in _changes(sample))
    return batch


def _changes(sample: Sample) -> Iterable[Change]:
    # A replayed plan was made in another run, which may have had any tasks.
    replayed = any(reply.replayed for reply in sample.replies)
    return (
        Change(step.base, step.trial, None if replayed else step.plan)
        for step in iterations_of(sample)
        if step.base and step.trial and (step.plan or not step.trial.iteration)  # A new approach changes nothing.
    )
