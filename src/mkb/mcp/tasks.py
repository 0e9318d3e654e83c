"""The tasks that an agent may name. A name comes from a model, so no file is run for it, and none is quoted."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from mkb.errors import Fault, MkbError, did_you_mean
from mkb.graphs.isolation import isolated
from mkb.graphs.lookup import load_tasks, python_refused
from mkb.graphs.reading import check_model_size, parse_model
from mkb.tasks import catalog, lock
from mkb.tasks.precision import Precision, check_precision
from mkb.tasks.task import Task
from mkb.tasks.yaml.builder import build_listed

_YAML = (".yaml", ".yml")
_LONGEST_NAME = 1000


@dataclass(frozen=True)
class Offered:
    """A task by its names. Building a whole suite would take longer than a client waits for a server to start."""

    id: str
    operator: str
    category: str
    catalog_version: int | None
    hash: str
    load: Callable[[], Task]


class Tasks:
    """The tasks on offer. With a `folder`, an agent may also name the task files in that folder or below it."""

    def __init__(self, offered: Iterable[Offered], precision: Precision, folder: Path | None = None) -> None:
        self.offered = {each.id: each for each in offered}
        self.folder, self._precision = folder and folder.resolve(), precision

    def named(self, name: str) -> Task:
        task = self._find(name)
        check_precision(task, self._precision)
        return task

    def _find(self, name: str) -> Task:
        if name in self.offered:
            return self.offered[name].load()
        if len(name) > _LONGEST_NAME or not name.isprintable():
            raise MkbError("unknown_task", "`task` takes a task's id, which list_tasks gives, and not its text")
        file, _, task_id = name.rpartition(":")
        path = Path(file if file.lower().endswith(_YAML) else name)
        if path.suffix.lower() == ".py":
            raise python_refused(name)
        if self.folder and path.suffix.lower() in (*_YAML, ".onnx"):
            return _from_file(self.folder, path, task_id if file.lower().endswith(_YAML) else None)
        if name in catalog.all_listings():
            raise MkbError("unknown_task", f"this server's options leave out {name}; list_tasks gives its tasks")
        hint = did_you_mean(name, self.offered) or "; list_tasks gives the ids"
        raise MkbError("unknown_task", f"this server has no task '{name}'{hint}")


def of_suites(suites: Iterable[catalog.Suite]) -> list[Offered]:
    return [
        Offered(each.id, each.operator, each.category, suite.version, hashes[each.id], partial(_listed, each))
        for suite, hashes in ((suite, lock.hashes(suite)) for suite in suites)
        for each in catalog.listings(suite).values()
    ]


def of_names(names: Sequence[str], precision: Precision) -> list[Offered]:
    """Returns the tasks that the user named on the command line."""

    def offer(task: Task) -> Offered:
        check_precision(task, precision)
        return Offered(task.id, task.operator, task.category, task.catalog_version, task.hash, lambda: task)

    return list(map(offer, load_tasks(names, run_python=False)))


@lru_cache(maxsize=8)
def _listed(listing: catalog.Listing) -> Task:
    task = build_listed(listing)
    if task.hash != lock.hashes(listing.suite)[task.id]:
        raise MkbError("bad_task", f"{task.id} differs from its record in the catalog; install mkb again")
    return task


def _from_file(folder: Path, named: Path, task_id: str | None) -> Task:
    path = Path(os.path.realpath(folder / named))
    if not path.is_relative_to(folder):
        cure = "move it there, or start the server with --tasks and that file"
        raise MkbError("unknown_task", f"{named} is outside the server's working folder, {folder}; {cure}")
    if path.suffix.lower() != named.suffix.lower():
        raise MkbError("unknown_task", f"{named} is a link to another kind of file; name a .yaml or an .onnx file")
    if not path.is_file():
        raise MkbError("unknown_task", f"there is no file {named} in the server's working folder, {folder}")
    state = path.stat()
    try:
        tasks = _read(path, (state.st_mtime_ns, state.st_size))
    except Fault:
        raise
    except MkbError as error:  # Its message can quote the file, which may hold anything.
        raise MkbError(
            error.code, f"{named} is not a valid task that holds its own data; `mkb tasks show {named}` says more"
        ) from None
    chosen = [task for task in tasks if task_id in (None, task.id)]
    if len(chosen) != 1:
        choices = ", ".join(f"{named}:{task.id}" for task in tasks)
        raise MkbError("unknown_task" if task_id else "ambiguous_task", f"name one of the file's tasks: {choices}")
    return chosen[0]


@lru_cache(maxsize=8)
def _read(path: Path, _version: object) -> list[Task]:
    if path.suffix.lower() == ".onnx":
        isolated(partial(_check_holds_its_data, path))
    return load_tasks([str(path)], run_python=False)


def _check_holds_its_data(path: Path) -> None:
    """Refuses a model with external data, by which any file beside it would become a constant, and be shown."""
    check_model_size(path.stat().st_size)
    parse_model(path.read_bytes())
