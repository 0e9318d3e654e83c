"""The benchmark's own tasks: a folder for each category, and a file for each operator. Listing them needs no ONNX."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mkb.tasks.yaml.task_file import InputEntry, TaskFile, read_task_file

# Goes up whenever a task is added, removed or changed. Results of different versions are never mixed.
VERSION = 1

CATEGORIES = (
    "unary",
    "binary",
    "trigonometry",
    "activation",
    "normalization",
    "pooling",
    "convolution",
    "matrix",
    "reduction",
    "tensor",
    "logic",
    "others",
)

ROOT = Path(__file__).parents[1] / "tasks_catalog"


@dataclass(frozen=True)
class Listing:
    id: str
    operator: str
    category: str
    about: str
    index: int  # The task's position in its operator's file.


@cache
def listings() -> dict[str, Listing]:
    return _listed_in(_paths())


def find_listing(task_id: str) -> Listing | None:
    """Returns a task's listing, or None. Parses only the files that mention the id, which saves a tenth of a second."""
    return _listed_in(operator for operator, path in _paths().items() if task_id in path.read_text("utf-8")).get(
        task_id
    )


def _listed_in(operators: Iterable[str]) -> dict[str, Listing]:
    return {
        task.id: Listing(task.id, operator, category_of(operator), task.about.strip(), index)
        for operator in operators
        for index, task in enumerate(operator_file(operator).entry.tasks)
    }


@cache
def operator_file(operator: str) -> TaskFile:
    return read_task_file(_paths()[operator])


def category_of(operator: str) -> str:
    return _paths()[operator].parent.name if operator in _paths() else "others"


def shared_input(operator: str, name: str) -> InputEntry | None:
    """Returns the values that the catalog's tasks of an operator share for one input, or None if they share none."""
    entry = operator_file(operator).entry.inputs.get(name) if operator in _paths() else None
    return entry and InputEntry(**entry.model_dump(exclude_unset=True, exclude={"shape", "dtype", "constant", "data"}))


@cache
def _paths() -> dict[str, Path]:
    return {path.stem: path for category in CATEGORIES for path in sorted((ROOT / category).glob("*.yaml"))}
