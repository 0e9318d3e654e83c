"""What each version of the catalog holds. `python -m mkb.tasks.lock` records the current one, once."""

import sys
from collections.abc import Iterable
from pathlib import Path

from mkb.errors import MkbError
from mkb.files import write_file
from mkb.tasks import catalog
from mkb.tasks.lookup import load_tasks
from mkb.tasks.task import Task

FOLDER = catalog.ROOT / "versions"


def record(tasks: Iterable[Task], version: int, folder: Path = FOLDER) -> Path:
    path = folder / f"{version}.lock"
    if path.exists():
        raise MkbError(
            "catalog_locked", f"version {version} is recorded, and results may refer to it; raise catalog.VERSION"
        )
    write_file(path, "".join(f"{line}\n" for line in _lines(tasks)))
    return path


def changed(tasks: Iterable[Task], version: int, folder: Path = FOLDER) -> list[str]:
    """The ids of the tasks that were added, removed or changed since that version was recorded."""
    path = folder / f"{version}.lock"
    if not path.exists():
        raise MkbError("catalog_unlocked", f"version {version} is not recorded; run `python -m mkb.tasks.lock`")
    recorded = path.read_text(encoding="ascii").splitlines()
    return sorted({line.split()[0] for line in set(recorded) ^ set(_lines(tasks))})


def _lines(tasks: Iterable[Task]) -> list[str]:
    return sorted(f"{task.id} {task.category} {task.hash}" for task in tasks)


if __name__ == "__main__":
    try:
        print(record(load_tasks(catalog.listings()), catalog.VERSION))
    except MkbError as error:
        sys.exit(f"error: {error}")
