"""The two fixed splits of the catalog, and the check for other tasks that are equivalent to a test task."""

import json
from functools import cache
from pathlib import Path
from typing import Literal

from mkb.errors import MkbError
from mkb.graphs.lookup import load_tasks
from mkb.tasks import catalog
from mkb.tasks.catalog import Suite
from mkb.tasks.task import Task

Split = Literal["tasks", "operators", "none"]

SPLIT_SUITES = (catalog.OPERATORS, catalog.BLOCKS)


@cache
def held_out_ids(split: Split, suite: Suite = catalog.OPERATORS) -> tuple[str, ...]:
    """Returns the ids of a suite's test side, in the catalog's order."""
    if suite not in SPLIT_SUITES:
        raise MkbError("bad_option", f"the suite {suite.name} has no split; name its tasks with --tasks")
    listed = catalog.listings(suite).values()
    return tuple(entry.id for entry in listed if _named(split) & {entry.id, *entry.operator.split("+")})


def training_ids(split: Split, suite: Suite = catalog.OPERATORS) -> tuple[str, ...]:
    return tuple(task_id for task_id in catalog.listings(suite) if task_id not in held_out_ids(split, suite))


def all_held_out_ids(split: Split) -> list[str]:
    return [task_id for suite in SPLIT_SUITES for task_id in held_out_ids(split, suite)]


def is_held_out(task: Task, split: Split) -> bool:
    """Returns whether a task is on the test side, or is equivalent to a task that is.

    Tasks are compared by operator and shape, since names, hashes, attributes and values all change without making a
    new problem. A graph of several nodes counts with each of its operators.
    """
    if task.id in all_held_out_ids(split):
        return True
    operators = {task.operator, *(node.operator for node in task.case.nodes)}
    if split == "operators":
        return bool(operators & _named(split))
    shapes = {_extent(tensor.shape) for tensor in task.case.inputs if tensor}
    return any(given <= shapes for operator in operators for given in _held_out_shapes(split, operator))


@cache
def _named(split: Split) -> frozenset[str]:
    """Returns the ids or operators that splits.json holds out. Published results depend on them, so they are fixed."""
    return frozenset(json.loads(Path(__file__).with_name("splits.json").read_bytes()).get(split, ()))


@cache
def _held_out_shapes(split: Split, operator: str) -> list[set[tuple[int, ...]]]:
    tasks = load_tasks(each for each in all_held_out_ids(split) if catalog.all_listings()[each].operator == operator)
    return [{_extent(variable.shape) for variable in task.case.variables} for task in tasks]


def _extent(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)
