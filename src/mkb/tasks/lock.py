"""Records the tasks of each catalog version. `python -m mkb.tasks.lock` records the current version, once."""

import sys
from collections.abc import Iterable
from pathlib import Path

from mkb.errors import MkbError
from mkb.system.files import write_file
from mkb.tasks import catalog
from mkb.tasks.task import Task
from mkb.tasks.yaml.builder import build_listed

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
    """Returns the ids of the tasks that were added, removed or changed since `version` was recorded."""
    path = folder / f"{version}.lock"
    if not path.exists():
        raise MkbError("catalog_unlocked", f"version {version} is not recorded; run `python -m mkb.tasks.lock`")
    recorded = path.read_text(encoding="ascii").splitlines()
    return sorted({line.split()[0] for line in set(recorded) ^ set(_lines(tasks))})


def _lines(tasks: Iterable[Task]) -> list[str]:
    return sorted(f"{task.id} {task.category} {task.hash}" for task in tasks)


if __name__ == "__main__":
    try:
        print(record(map(build_listed, catalog.listings().values()), catalog.VERSION))
    except MkbError as error:
        sys.exit(f"error: {error}")
