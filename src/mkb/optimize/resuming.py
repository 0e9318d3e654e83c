"""Keeps the result of each slow step until the command ends, so that repeating an interrupted command resumes it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from mkb.engines.engine import Conversion
from mkb.errors import Fault, MkbError
from mkb.frozen import Frozen, digest
from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import Evaluator, FullEvaluator
from mkb.pipeline.models import ModelJob, ModelTiming
from mkb.runs.records import Trial
from mkb.solvers.journal import trial_of
from mkb.system.files import remove, write_file
from mkb.tasks.task import Task
from mkb.tuning.record import Attempt

_FOLDER = ".resume"
_FILES = {"stock", "tuned", "onnx"}  # A job's large fields, which are hashed as they are.

_T = TypeVar("_T", bound=Frozen)


@dataclass(frozen=True)
class Memory:
    """A result is named by a hash of all that it depends on, so a changed model or option reuses nothing stale."""

    folder: Path

    def conversion(self, convert: Callable[[], Conversion], *key: str | bytes) -> Conversion:
        path = self._path("model", *key)
        if path.is_file():
            return Conversion(model=path.read_bytes())
        conversion = convert()
        if conversion.model:
            write_file(path, conversion.model)
        return conversion

    def timing(self, evaluator: FullEvaluator, job: ModelJob) -> ModelTiming:
        files = (getattr(job, name) for name in sorted(_FILES))
        path = self._path("timing", evaluator.conditions.model_dump_json(), job.model_dump_json(exclude=_FILES), *files)
        if earlier := _read(path, ModelTiming):
            return earlier
        timing = evaluator.time_model(job)
        if not (timing.tuned or timing.stock).problem:  # A timeout may be why the command was stopped.
            write_file(path, timing.model_dump_json())
        return timing

    def trial(self, evaluator: Evaluator, task: Task, kernel: Kernel) -> Trial:
        path = self._path("trial", evaluator.conditions.model_dump_json(), task.hash, kernel.hash)
        if earlier := _read(path, Trial):
            return earlier
        trial = trial_of(evaluator, task, kernel)
        if trial.evaluation.status != "timeout":
            write_file(path, trial.model_dump_json())
        return trial

    def attempt(self, evaluator: Evaluator, measure: Callable[[], Attempt], *key: str | bytes) -> Attempt:
        path = self._path("attempt", evaluator.conditions.model_dump_json(), *key)
        if earlier := _read(path, Attempt):
            return earlier
        attempt = measure()
        write_file(path, attempt.model_dump_json())
        return attempt

    def _path(self, kind: str, *key: str | bytes) -> Path:
        return self.folder / f"{kind}-{digest(version('mobilekernelbench'), *key)[:32]}"


@contextmanager
def remembering(out: Path) -> Iterator[Memory]:
    """Yields the memory of a command that writes to `out`. It is erased unless a second try could end otherwise."""
    existed = out.exists()

    def erase() -> None:
        remove(out / _FOLDER)
        with suppress(OSError):
            if not existed:
                out.rmdir()

    try:
        yield Memory(out / _FOLDER)
    except MkbError as error:
        if not isinstance(error, Fault):
            erase()
        raise
    erase()


def _read(path: Path, kind: type[_T]) -> _T | None:
    with suppress(OSError, ValidationError):
        return kind.model_validate_json(path.read_bytes())
    return None
