"""Gives a task as it is judged at a precision."""

from typing import TYPE_CHECKING, Literal

from mkb.errors import MkbError

if TYPE_CHECKING:
    from mkb.tasks.task import Task

Precision = Literal["fp32", "fp16"]


def at_precision(task: "Task", precision: Precision) -> "Task":
    """Returns the task that a kernel faces. It has the id and the hash of the task as stated."""
    if precision == "fp32" or task.stated_hash:
        return task
    check_precision(task, precision)
    from mkb.tasks.halves import in_halves

    return in_halves(task)


def check_precision(task: "Task", precision: Precision) -> None:
    if precision != "fp32" and task.case.is_quantized:
        raise MkbError(
            "bad_option",
            f"{task.id} is quantized, so its graph fixes its types and tolerance; leave out --precision {precision}",
        )
