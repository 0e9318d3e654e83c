"""Records the tasks of each version of a suite. `python -m mkb.tasks.lock [SUITE]` records the current one, once."""

import sys
from collections.abc import Iterable
from pathlib import Path

from mkb.errors import MkbError
from mkb.system.files import write_file
from mkb.tasks import catalog
from mkb.tasks.catalog import Suite
from mkb.tasks.task import Task
from mkb.tasks.yaml.builder import build_listed


def record(tasks: Iterable[Task], suite: Suite) -> Path:
    path = suite.lock_file(suite.version)
    if path.exists():
        raise MkbError(
            "catalog_locked",
            f"version {suite.version} of {suite.name} is recorded, and results may refer to it; raise its version",
        )
    write_file(path, "".join(f"{line}\n" for line in _lines(tasks)))
    return path


def changed(tasks: Iterable[Task], suite: Suite) -> list[str]:
    """Returns the ids of the tasks that were added, removed or changed since the suite's version was recorded."""
    return sorted({line.split()[0] for line in set(_recorded(suite)) ^ set(_lines(tasks))})


def hashes(suite: Suite) -> dict[str, str]:
    """Returns the hash of each of a suite's tasks, by id, without the seconds that it takes to build them."""
    return {task_id: task_hash for task_id, _, task_hash in map(str.split, _recorded(suite))}


def _recorded(suite: Suite) -> list[str]:
    path = suite.lock_file(suite.version)
    if not path.exists():
        raise MkbError(
            "catalog_unlocked",
            f"version {suite.version} of {suite.name} is not recorded; run `python -m mkb.tasks.lock {suite.name}`",
        )
    return path.read_text(encoding="ascii").splitlines()


def _lines(tasks: Iterable[Task]) -> list[str]:
    return sorted(f"{task.id} {task.category} {task.hash}" for task in tasks)


if __name__ == "__main__":
    try:
        chosen = catalog.suite_named(sys.argv[1]) if sys.argv[1:] else catalog.OPERATORS
        print(record(map(build_listed, catalog.listings(chosen).values()), chosen))
    except MkbError as error:
        sys.exit(f"error: {error}")
