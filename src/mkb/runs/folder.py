"""A run's folder: its manifest, a log for each task, and the kernels that the logs name.

`tasks` and `kernels` hold copies for people and their scripts. A folder of format 1 has `tasks` but no log.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.kernels.kernel import Kernel
from mkb.runs.log import Entry, TaskEnded, applied, entries_of, record_of
from mkb.runs.records import SCHEMA, Manifest, TaskName, TaskRecord
from mkb.runs.settings import FREE_SETTINGS
from mkb.system.files import append_line, replacing, whole_lines, write_file
from mkb.system.locks import claimed

Stored = TypeVar("Stored", bound=Frozen)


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
        if (self.path / "log").is_dir():
            return record_of(task, self._entries(task))
        path = self._record_path(task)
        return _read(path, TaskRecord) if path.exists() else TaskRecord(task=task)

    def append(self, task: TaskName, entry: Entry) -> None:
        if entry.kernel and not (source := self._source_path(entry.kernel.hash)).exists():
            write_file(source, entry.kernel.model_dump_json())
        if isinstance(entry.step, TaskEnded):  # Copies first, so that no kill leaves a finished task without them.
            self._write_copies(applied(self.record(task), entry))
        append_line(self._log_path(task), entry.to_json())

    def adopt(self, record: TaskRecord) -> None:
        """Stores a task's record that was made on a farm."""
        if self.record(record.task) != record:
            for entry in entries_of(record):
                self.append(record.task, entry)

    @contextmanager
    def start(self, wanted: Manifest) -> Iterator[None]:
        """Starts the run, or resumes the folder's run if it is the same, and locks other processes out meanwhile."""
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
                if not (self.path / "log").is_dir():
                    raise MkbError(
                        "bad_run", f"{self.path} has results but no `log` to resume from; choose another --out"
                    )
                wanted = self.manifest().model_copy(update={"settings": wanted.settings})
            else:  # A run with no results, such as after a mistyped model, can start again with other settings.
                for name in ("log", "tasks"):
                    shutil.rmtree(self.path / name, ignore_errors=True)
            write_file(
                self._manifest_path, wanted.model_copy(update={"schema_version": SCHEMA}).model_dump_json(indent=1)
            )
            (self.path / "log").mkdir(exist_ok=True)
            try:
                yield
            finally:
                for task in wanted.tasks:
                    with suppress(OSError, MkbError):  # Copies are optional, and must not hide why the run ended.
                        if (record := self.record(task)).samples and not record.done:
                            self._write_copies(record)

    def _entries(self, task: TaskName) -> Iterator[Entry]:
        kernel_of = cache(lambda source: _read(self._source_path(source), Kernel))
        for number, line in enumerate(whole_lines(self._log_path(task)), 1):
            try:
                yield Entry.from_json(line, kernel_of)
            except (ValueError, FileNotFoundError):
                raise MkbError(
                    "bad_run",
                    f"{self._log_path(task)}:{number} is damaged, or names a kernel that is missing from `sources`; "
                    "restore it, or delete the file to run that task again",
                ) from None

    def _write_copies(self, record: TaskRecord) -> None:
        if record.best:
            with replacing(self.path / "kernels" / record.task.id) as draft:
                for name, text in record.best.kernel.files.items():
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    (draft / name).write_bytes(text.encode())
        write_file(self._record_path(record.task), record.model_dump_json(indent=1))

    def _has_results(self) -> bool:
        if self._manifest_path.exists():
            return any(sample.steps for task in self.manifest().tasks for sample in self.record(task).samples)
        for name in ("log", "sources", "tasks", "kernels", self.report_path.name):
            if (self.path / name).exists():
                raise MkbError(
                    "bad_run", f"{self.path} already holds '{name}' and is not a run's folder; choose another --out"
                )
        return False

    @property
    def _manifest_path(self) -> Path:
        return self.path / "manifest.json"

    def _log_path(self, task: TaskName) -> Path:
        return self.path / "log" / f"{task.id}.jsonl"

    def _source_path(self, source: str) -> Path:
        return self.path / "sources" / f"{Path(source).name}.json"

    def _record_path(self, task: TaskName) -> Path:
        return self.path / "tasks" / f"{task.id}.json"


def _difference(stored: Manifest, wanted: Manifest) -> str | None:
    def facts(manifest: Manifest) -> dict[str, object]:
        settings = manifest.settings.model_dump(exclude=FREE_SETTINGS)
        return {
            "judge": manifest.conditions.judge,  # First, since no option can cure a change of judge.
            **{f"--{name.replace('_', '-')}": value for name, value in settings.items()},
            **manifest.conditions.model_dump(),
            "the suite": manifest.suite,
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
        raise MkbError(
            "bad_run", f"{path} is damaged ({f'{place}: ' if place else ''}{first['msg']}); restore it"
        ) from None
