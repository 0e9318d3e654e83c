"""A run's folder. Each file is replaced whole, so a run that is killed leaves none half written."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from mkb.errors import MkbError
from mkb.files import replacing, write_file
from mkb.frozen import Frozen
from mkb.locks import claimed
from mkb.runs.records import SCHEMA, Manifest, TaskName, TaskRecord

Stored = TypeVar("Stored", bound=Frozen)

# Settings that change no result, and so may differ when a run is resumed.
FREE_SETTINGS = {"jobs", "run_tokens", "run_usd", "run_seconds"}


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def name(self) -> str:
        return str(self.path)

    @property
    def report_path(self) -> Path:
        return self.path / "report.html"

    def manifest(self) -> Manifest:
        if not self._manifest_path.is_file():
            raise MkbError(
                "bad_run", f"{self.path} is not a run's folder, as it has no manifest.json; `mkb run --out` makes one"
            )
        return _read(self._manifest_path, Manifest)

    def record(self, task: TaskName) -> TaskRecord:
        path = self._record_path(task)
        return _read(path, TaskRecord) if path.exists() else TaskRecord(task=task)

    def save(self, record: TaskRecord) -> None:
        if record.best:  # A copy to read, ship or score again. The record holds the sources too.
            with replacing(self.path / "kernels" / record.task.id) as draft:
                for name, text in record.best.kernel.files.items():
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    (draft / name).write_bytes(text.encode())
        write_file(self._record_path(record.task), record.model_dump_json(indent=1))

    @contextmanager
    def start(self, wanted: Manifest) -> Iterator[None]:
        """Starts the run, or resumes it if it is the same one, and keeps other processes out meanwhile."""
        if self.path.exists() and not self.path.is_dir():
            raise MkbError("bad_run", f"{self.path} is a file; give --out a folder")
        with claimed(self.path, "running"):
            if self._has_results():
                if difference := _difference(self.manifest(), wanted):
                    cure = (
                        "repeat its command to resume it, or choose another --out"
                        if difference.startswith(("--", "other tasks"))
                        else f"choose another --out, where --model replay:{self.path} would judge its replies again"
                    )
                    raise MkbError("different_run", f"{self.path} holds a run with {difference}; {cure}")
                wanted = self.manifest().model_copy(update={"settings": wanted.settings})
            else:  # Such as a run that stopped at a mistyped model: it can start again with other settings.
                shutil.rmtree(self.path / "tasks", ignore_errors=True)
            write_file(self._manifest_path, wanted.model_dump_json(indent=1))
            yield

    def _has_results(self) -> bool:
        if self._manifest_path.exists():
            return any(sample.steps for task in self.manifest().tasks for sample in self.record(task).samples)
        for name in ("tasks", "kernels", self.report_path.name):
            if (self.path / name).exists():
                raise MkbError(
                    "bad_run", f"{self.path} already holds '{name}' and is not a run's folder; choose another --out"
                )
        return False

    @property
    def _manifest_path(self) -> Path:
        return self.path / "manifest.json"

    def _record_path(self, task: TaskName) -> Path:
        return self.path / "tasks" / f"{task.id}.json"


def _difference(stored: Manifest, wanted: Manifest) -> str | None:
    def facts(manifest: Manifest) -> dict[str, object]:
        settings = manifest.settings.model_dump(exclude=FREE_SETTINGS)
        return {
            "judge": manifest.conditions.judge,  # First, since no option can make up for another.
            **{f"--{name.replace('_', '-')}": value for name, value in settings.items()},
            **manifest.conditions.model_dump(),
            "catalog version": manifest.catalog_version,
        }

    for (name, before), now in zip(facts(stored).items(), facts(wanted).values(), strict=True):
        if before != now:
            return f"{name} {before}, not {now}"
    differing = sorted({task.id for task in set(stored.tasks) ^ set(wanted.tasks)})
    return f"other tasks ({', '.join(differing[:5])} added, changed or left out)" if differing else None


def _read(path: Path, kind: type[Stored]) -> Stored:
    text = path.read_bytes()
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("schema",):
            found = json.loads(text)["schema"]
            raise MkbError(
                "bad_run", f"{path} is in format {found}, and this release reads {SCHEMA}; upgrade mkb"
            ) from None
        place = ".".join(map(str, first["loc"]))
        cure = "restore it" + (", or delete it to run that task again" if kind is TaskRecord else "")
        raise MkbError(
            "bad_run", f"{path} is damaged ({f'{place}: ' if place else ''}{first['msg']}); {cure}"
        ) from None
