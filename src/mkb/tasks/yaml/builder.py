"""Builds the tasks that a task file describes."""

from mkb.tasks import catalog
from mkb.tasks.fixed_output import check_varies
from mkb.tasks.task import Task
from mkb.tasks.yaml.graph import GraphBuilder
from mkb.tasks.yaml.operator import OperatorBuilder
from mkb.tasks.yaml.task_file import GraphEntry, TaskFile


class TaskBuilder:
    def __init__(self, file: TaskFile) -> None:
        self._source = source = file.source
        entry = file.entry
        self._builder = GraphBuilder(source, entry) if isinstance(entry, GraphEntry) else OperatorBuilder(source, entry)

    def task(self, index: int) -> Task:
        return self._builder.task(index)

    def checked_task(self, index: int) -> Task:
        """Returns a task, and refuses it if its output never varies.

        The catalog's tasks skip this check to save time, and tests check them instead.
        """
        task = self.task(index)
        with self._source.at(("tasks", index)):
            check_varies(task.case)
        return task


def build_listed(listing: catalog.Listing) -> Task:
    task = TaskBuilder(catalog.read(listing.path)).task(listing.index)
    return task.model_copy(update={"category": listing.category, "catalog_version": listing.suite.version})
