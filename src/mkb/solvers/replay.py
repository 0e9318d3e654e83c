"""Plays the replies of an earlier run again, so that its kernels are compiled and timed anew."""

from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from mkb.errors import Fault, MkbError
from mkb.runs.folder import RunFolder
from mkb.runs.records import Reply
from mkb.runs.settings import Settings
from mkb.solvers.chat import Question
from mkb.solvers.solver import TryEnded

_PREFIX = "replay:"


def recording_of(model: str | None) -> RunFolder | None:
    return RunFolder(Path(model.removeprefix(_PREFIX)).expanduser()) if model and model.startswith(_PREFIX) else None


def as_recorded(settings: Settings, given: Collection[str]) -> Settings:
    """Returns the settings with those that a replay's kernels were written for, except the settings `given`."""
    recording = recording_of(settings.coder_model or settings.model)
    shape = {"samples", "iterations", "strategy", "form", "engine", "isa", "precision"} - set(given)
    return (
        settings.model_copy(update=recording.manifest().settings.model_dump(include=shape)) if recording else settings
    )


class Replay:
    def __init__(self, recording: RunFolder) -> None:
        self._recording, self._record = recording, lru_cache(64)(recording.record)
        self._tasks = {task.id: task for task in recording.manifest().tasks}

    def ask(self, question: Question) -> Reply | None:
        if question.task.id not in self._tasks:
            recorded = ", ".join(list(self._tasks)[:5])
            raise MkbError(
                "bad_option",
                f"{self._recording.name} has no replies for {question.task.id}; give --tasks those that it was made "
                f"with ({recorded}), by their files if they are not in the catalog",
            )
        record = self._record(self._tasks[question.task.id])
        samples = record.samples[question.sample :]
        if not samples or all(reply.iteration < question.iteration for reply in samples[0].replies):
            if not record.done:
                raise Fault("solver_failed", f"{self._recording.name} did not finish this task; resume it first")
            raise TryEnded("the recording ends here")
        reply = samples[0].reply(question.role, question.iteration, question.attempt)
        # The reply keeps its recorded prompt, since the reply does not answer what this run has measured.
        return reply and reply.model_copy(update={"replayed": True, "cost_usd": 0.0, "seconds": 0.0})
