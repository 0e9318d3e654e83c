"""Finds the tasks that a user names."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mkb.errors import MkbError, did_you_mean
from mkb.tasks import catalog
from mkb.tasks.task import Task
from mkb.tasks.yaml.builder import TaskBuilder, build_listed
from mkb.tasks.yaml.task_file import read_task_file

_YAML = (".yaml", ".yml")


def load_task(name: str | os.PathLike[str]) -> Task:
    """Returns the task that a catalog id, or an .onnx, .py or .yaml file, names.

    Write `FILE.yaml:ID` if the file holds several tasks. A .py file is run.
    """
    tasks = _find(os.fspath(name), run_python=True)
    if len(tasks) > 1:
        prefix = f"{name}:" if os.fspath(name).lower().endswith(_YAML) else ""
        choices = ", ".join(prefix + task.id for task in tasks)
        raise MkbError("ambiguous_task", f"{name} stands for {len(tasks)} tasks; name one of {choices}")
    return tasks[0]


def load_tasks(names: Iterable[str], *, run_python: bool = True) -> list[Task]:
    """Returns all the tasks that the names stand for. A name may also be a category, an operator or a folder.

    Without `run_python`, a .py file is refused.
    """
    tasks: dict[str, Task] = {}
    for task in (task for name in names for task in _find(name, run_python=run_python)):
        if tasks.setdefault(task.id, task).hash != task.hash:
            raise MkbError("ambiguous_task", f"two different tasks have the id {task.id}; rename one")
    return list(tasks.values())


def _find(name: str, *, run_python: bool) -> list[Task]:
    file, _, task_id = name.rpartition(":")
    if file.lower().endswith(_YAML):
        return _from_yaml(Path(file), task_id)
    if name.lower().endswith(_YAML):
        return _from_yaml(Path(name))
    if name.lower().endswith((".onnx", ".py")):
        return [_from_model(Path(name), run_python=run_python)]

    if listing := catalog.find_listing(name):
        return [build_listed(listing)]
    listings = catalog.all_listings()
    if group := [entry for entry in listings.values() if name.lower() in (entry.category, entry.operator.lower())]:
        return [build_listed(listing) for listing in group]
    if name and Path(name).is_dir():
        files = sorted([*filter(_is_task_file, Path(name).iterdir()), *Path(name).glob("*/model.onnx")])
        if not files:
            raise MkbError("unknown_task", f"{name} holds no task file, which ends in .yaml, .onnx or .py")
        return [task for path in files for task in _find(str(path), run_python=run_python)]
    if Path(name).is_file():
        raise MkbError("unknown_task", f"{name} is not a task file, which ends in .yaml, .onnx or .py")
    raise MkbError(
        "unknown_task", f"there is no task '{name}'{did_you_mean(name, listings) or '; see `mkb tasks list`'}"
    )


def _is_task_file(path: Path) -> bool:
    if path.name.startswith(".") or not path.is_file():
        return False
    if path.suffix.lower() == ".py":  # Other scripts must not be run, and an exported .py and .onnx pair is one task.
        defines_task = re.search(rb"^def get_inputs\b", path.read_bytes(), re.MULTILINE)
        return bool(defines_task) and not path.with_suffix(".onnx").exists()
    return path.suffix.lower() in (*_YAML, ".onnx")


def python_refused(name: object) -> MkbError:
    return MkbError(
        "python_task",
        f"{name} is a Python file, and this command runs none; `mkb tasks import FILE --out DIR` makes an .onnx of it",
    )


def _from_model(path: Path, *, run_python: bool) -> Task:
    from mkb.graphs.files import is_python, read_task

    if is_python(path) and not run_python:
        raise python_refused(path)
    other_half = path.with_suffix(".onnx")
    if path.name == "model.py" and path.is_file() and other_half.is_file():
        from mkb.graphs.pytorch.model_py import model_source

        # An exported pair is one task until model.py is edited. PyTorch's exporter might express it with other nodes.
        with suppress(MkbError):
            task = read_task(other_half)
            if model_source(task).encode() == path.read_bytes():
                return task
    return read_task(path)


def _from_yaml(path: Path, task_id: str | None = None) -> list[Task]:
    file = read_task_file(path)
    ids = [task.id for task in file.entry.tasks]
    if task_id is not None and task_id not in ids:
        raise MkbError("unknown_task", f"{path} has no task '{task_id}'; it has {', '.join(ids)}")
    builder = TaskBuilder(file)
    return [builder.checked_task(index) for index, each in enumerate(ids) if task_id in (None, each)]
