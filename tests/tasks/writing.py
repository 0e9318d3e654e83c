"""Task files, from as few words as a test needs."""

from mkb import load_task
from mkb.tasks.yaml.builder import TaskBuilder
from mkb.tasks.yaml.task_file import read_task_file

TASK_LINE, ATTRIBUTES_LINE, FIRST_INPUT_LINE = 3, 4, 6


def write_task(folder, operator, *inputs, attributes="", more=""):
    """Each input is a line of its own, and `more` is one more field of the task."""
    lines = [f"operator: {operator}", "tasks:", "  - id: mine", f"    attributes: {{{attributes}}}", "    inputs:"]
    path = folder / "mine.yaml"
    path.write_text("\n".join([*lines, *(f"      {line}" for line in inputs), f"    {more}", ""]))
    return path


def make_task(folder, operator, *inputs, **fields):
    return load_task(write_task(folder, operator, *inputs, **fields))


def unchecked_tasks(path):
    """Builds a file's tasks as the catalog's are built, so their outputs need not vary."""
    file = read_task_file(path)
    return [TaskBuilder(file).task(index) for index in range(len(file.entry.tasks))]


def unchecked_task(folder, operator, *inputs, **fields):
    return unchecked_tasks(write_task(folder, operator, *inputs, **fields))[0]
