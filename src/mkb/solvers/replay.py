"""Plays the replies of an earlier run again, so that its kernels are compiled and timed anew."""

from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from mkb.errors import Fault, MkbError
from mkb.runs.folder import RunFolder
from mkb.runs.records import Reply, Sample
from mkb.runs.settings import Settings
from mkb.solvers.chat import Question
from mkb.solvers.solver import TryEnded

_PREFIX = "replay:"


def recording_of(model: str | None) -> RunFolder | None:
    return RunFolder(Path(model.removeprefix(_PREFIX)).expanduser()) if model and model.startswith(_PREFIX) else None


def as_recorded(settings: Settings, given: Collection[str]) -> Settings:
    """Returns the settings with those that a replay's kernels were written for, except the settings `given`."""
    recording = recording_of(settings.coder_model or settings.model)
    shape = {"samples", "iterations", "form", "engine", "isa", "precision"} - set(given)
    shape |= {"strategy", "tune_candidates"}  # A replay makes no search of its own.
    return (
        settings.model_copy(update=recording.manifest().settings.model_dump(include=shape)) if recording else settings
    )


class Replay:
    def __init__(self, recording: RunFolder) -> None:
        self._recording, self._record = recording, lru_cache(64)(recording.record)
        self._tasks = {task.id: task for task in recording.manifest().tasks}

    def ask(self, question: Question) -> Reply | None:
        sample = self.sample(question.task.id, question.sample)
        if all(reply.iteration < question.iteration for reply in sample.replies):
            self.check_finished(question.task.id)
            raise TryEnded("the recording ends here")
        reply = sample.reply(question.role, question.iteration, question.attempt)
        # The reply keeps its recorded prompt, since the reply does not answer what this run has measured.
        return reply and reply.model_copy(update={"replayed": True, "cost_usd": 0.0, "seconds": 0.0})

    def sample(self, task_id: str, index: int) -> Sample:
        if task_id not in self._tasks:
            recorded = ", ".join(list(self._tasks)[:5])
            raise MkbError(
                "bad_option",
                f"{self._recording.name} has no replies for {task_id}; give --tasks those that it was made "
                f"with ({recorded}), by their files if they are not in the catalog",
            )
        return next(iter(self._record(self._tasks[task_id]).samples[index:]), Sample())

    def check_finished(self, task_id: str) -> None:
        if not self._record(self._tasks[task_id]).done:
            raise Fault("solver_failed", f"{self._recording.name} did not finish this task; resume it first")
