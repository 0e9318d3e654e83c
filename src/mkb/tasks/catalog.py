"""The benchmark's own tasks, in suites. A suite has a folder for each category. Listing tasks needs no ONNX."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mkb.errors import MkbError
from mkb.tasks.task import operator_name
from mkb.tasks.yaml.nodes import read_nodes
from mkb.tasks.yaml.task_file import InputEntry, OperatorEntry, TaskFile, read_task_file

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
class Suite:
    name: str
    # Goes up whenever a task is added, removed or changed. Results of different versions are never mixed.
    version: int
    folder: Path
    categories: tuple[str, ...]  # No two suites share a category or a task's id.

    def lock_file(self, version: int | None) -> Path:
        return self.folder / "versions" / f"{version}.lock"


OPERATORS = Suite("operators", 1, ROOT, CATEGORIES)
QUANTIZED = Suite(
    "quantized", 1, ROOT / "quantized", ("int8_convolution", "int8_matrix", "dynamic_matrix", "block_matrix")
)
BLOCKS = Suite(
    "blocks",
    1,
    ROOT / "blocks",
    (
        "fused_convolution",
        "inverted_residual",
        "multi_scale",
        "attention",
        "decoding",
        "feed_forward",
        "residual_norm",
        "audio",
    ),
)
SUITES = {suite.name: suite for suite in (OPERATORS, BLOCKS, QUANTIZED)}


@dataclass(frozen=True)
class Listing:
    id: str
    operator: str
    category: str
    about: str
    suite: Suite
    path: Path
    index: int  # The task's position in its file.


def suite_named(name: str) -> Suite:
    if name not in SUITES:
        raise MkbError("bad_option", f"there is no suite {name[:100]!r}; choose one of {', '.join(SUITES)}")
    return SUITES[name]


def suite_of(category: str) -> Suite:
    """Returns the suite that has a category. Categories that are no suite's go with the default suite."""
    return next((suite for suite in SUITES.values() if category in suite.categories), OPERATORS)


@cache
def listings(suite: Suite = OPERATORS) -> dict[str, Listing]:
    return _listed_in(suite, _paths(suite).values())


@cache
def all_listings() -> dict[str, Listing]:
    return {task_id: listing for suite in SUITES.values() for task_id, listing in listings(suite).items()}


def find_listing(task_id: str) -> Listing | None:
    """Returns a task's listing, or None. Parses only the files that mention the id, which saves a tenth of a second."""
    for suite in SUITES.values():
        mentioning = (path for path in _paths(suite).values() if task_id in path.read_text("utf-8"))
        if listing := _listed_in(suite, mentioning).get(task_id):
            return listing
    return None


def _listed_in(suite: Suite, paths: Iterable[Path]) -> dict[str, Listing]:
    return {
        task.id: Listing(task.id, _operator_of(read(path)), path.parent.name, task.about.strip(), suite, path, index)
        for path in paths
        for index, task in enumerate(read(path).entry.tasks)
    }


def _operator_of(file: TaskFile) -> str:
    if isinstance(file.entry, OperatorEntry):
        return file.entry.operator
    return operator_name([node.operator for node in read_nodes(file.source, file.entry.nodes)])


@cache
def read(path: Path) -> TaskFile:
    return read_task_file(path)


def category_of(operator: str) -> str:
    path = _paths(OPERATORS).get(operator)
    return path.parent.name if path else "others"


def shared_input(operator: str, name: str) -> InputEntry | None:
    """Returns the values that the catalog's tasks of an operator share for one input, or None if they share none."""
    path = _paths(OPERATORS).get(operator)
    entry = read(path).entry.inputs.get(name) if path else None
    own = {"shape", "dtype", "constant", "data"}
    return InputEntry(**entry.model_dump(exclude_unset=True, exclude=own)) if entry else None


@cache
def _paths(suite: Suite) -> dict[str, Path]:
    """Returns a suite's files by name. In the suite of operators, a file has its operator's name."""
    folders = (suite.folder / category for category in suite.categories)
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}
