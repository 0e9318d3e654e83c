"""A run as an append-only log, so that the bytes written grow only in proportion to the steps.

An entry names its kernel by hash, and a store keeps each kernel once.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Annotated, Literal, Protocol, Self

from pydantic import Field

from mkb.frozen import Frozen
from mkb.kernels.kernel import Kernel
from mkb.runs.records import Logged, Manifest, Reply, RevisionPlan, Sample, TaskName, TaskRecord, Trial


class SampleEnded(Logged):
    kind: Literal["sample_ended"] = "sample_ended"
    ending: str | None = None


class TaskEnded(Logged):
    """The end of work on a task. The step's parent is the trial that counts, if there is such a trial."""

    kind: Literal["task_ended"] = "task_ended"
    fault: str | None = None  # A task with a fault is left for a resumed run.


class Restarted(Logged):
    """A mark that the task's earlier entries no longer count, as when its kernel in a folder has been edited."""

    kind: Literal["restarted"] = "restarted"


class Entry(Frozen):
    step: Annotated[Reply | RevisionPlan | Trial | SampleEnded | TaskEnded | Restarted, Field(discriminator="kind")]
    sample: int | None = None  # A trial outside any sample is the winner, measured once more.

    @property
    def kernel(self) -> Kernel | None:
        return self.step.kernel if isinstance(self.step, Trial) else None

    def to_json(self) -> str:
        """Returns the entry as one line of JSON, with the kernel replaced by its hash under `source`."""
        fields = self.model_dump(mode="json", exclude={"step": {"kernel"}})
        return json.dumps(fields | {"source": self.kernel and self.kernel.hash}, separators=(",", ":"))

    @classmethod
    def from_json(cls, line: str | bytes, kernel_of: Callable[[str], Kernel]) -> Self:
        """Returns the entry that `to_json` wrote. Raises ValueError if the line is damaged."""
        try:
            fields = json.loads(line)
            if source := fields["source"]:
                fields["step"]["kernel"] = kernel_of(source)
        except (LookupError, TypeError) as error:
            raise ValueError(f"this is no entry of a run's log: {error!r}") from None
        return cls.model_validate(fields)


class RunStore(Protocol):
    @property
    def name(self) -> str:
        """The run's name in a report."""

    def manifest(self) -> Manifest: ...

    def record(self, task: TaskName) -> TaskRecord:
        """Returns the record that the task's log adds up to, which is empty for a task that has not been started."""

    def append(self, task: TaskName, entry: Entry) -> None:
        """Adds an entry durably. Any number of writers may do so at once."""


def applied(record: TaskRecord, entry: Entry) -> TaskRecord:
    """Returns a task's record after one more entry."""
    step = entry.step
    if isinstance(step, Restarted):
        return TaskRecord(task=record.task)
    if isinstance(step, TaskEnded):
        trials = (record.best, *(trial for sample in record.samples for trial in sample.trials))
        best = next((trial for trial in trials if trial and trial.id in step.parents), None)
        return record.model_copy(update={"best": best, "done": not step.fault, "fault": step.fault})
    if entry.sample is None:
        return record.model_copy(update={"best": step})
    samples = [*record.samples, *[Sample()] * (entry.sample + 1 - len(record.samples))]
    sample = samples[entry.sample]
    changes = (
        {"done": True, "ending": step.ending} if isinstance(step, SampleEnded) else {"steps": (*sample.steps, step)}
    )
    samples[entry.sample] = sample.model_copy(update=changes)
    return record.model_copy(update={"samples": tuple(samples)})


def record_of(task: TaskName, entries: Iterable[Entry]) -> TaskRecord:
    return reduce(applied, entries, TaskRecord(task=task))


def entries_of(record: TaskRecord) -> Iterator[Entry]:
    """Yields entries that replace whatever a task's log held with this record. Steps that lack ids are given some."""
    yield Entry(step=Restarted().after())
    best: list[Logged] = []
    for number, sample in enumerate(record.samples):
        last: list[Logged] = []
        for step in sample.steps:
            last = [logged := step if step.id else step.after(*last)]
            best = best or (last if step == record.best else [])
            yield Entry(step=logged, sample=number)
        if sample.done:
            yield Entry(step=SampleEnded(ending=sample.ending).after(*last), sample=number)
    if record.best and not best:
        best = [again := record.best if record.best.id else record.best.after()]
        yield Entry(step=again)
    if record.done or record.fault:
        yield Entry(step=TaskEnded(fault=record.fault).after(*best))
