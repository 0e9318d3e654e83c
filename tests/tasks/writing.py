"""Task files, from as few words as a test needs."""

from mkb import load_task
from mkb.tasks.from_yaml import TaskBuilder
from mkb.tasks.taskfile import read_task_file

TASK_LINE, ATTRIBUTES_LINE, FIRST_INPUT_LINE = 3, 4, 6


def write_task(folder, operator, *inputs, attributes="", more=""):
    """Each input is a line of its own, and `more` is one more field of the task."""
    lines = [f"operator: {operator}", "tasks:", "  - id: mine", f"    attributes: {{{attributes}}}", "    inputs:"]
    path = folder / "mine.yaml"
    path.write_text("\n".join([*lines, *(f"      {line}" for line in inputs), f"    {more}", ""]))
    return path


def make_task(folder, operator, *inputs, **fields):
    return load_task(write_task(folder, operator, *inputs, **fields))


def unchecked_task(folder, operator, *inputs, **fields):
    """Builds a task as the catalog's are built, so its output need not vary."""
    return TaskBuilder(read_task_file(write_task(folder, operator, *inputs, **fields))).task(0)
