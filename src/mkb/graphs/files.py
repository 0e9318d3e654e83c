"""Imports a model's file as one task, or as many."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import onnx

from mkb.errors import MkbError
from mkb.graphs.casts import stores_halves, widened, without_idle_casts
from mkb.graphs.feeds import Given
from mkb.graphs.fuse import fuse
from mkb.graphs.isolation import isolated
from mkb.graphs.network import analyse
from mkb.graphs.notes import Notes
from mkb.graphs.pytorch.reading import export_to_onnx, with_both_signs
from mkb.graphs.reading import read_model
from mkb.graphs.split import Found, Imported, NodePlace, split
from mkb.tasks.fixed_output import check_varies
from mkb.tasks.task import Task

# A PyTorch file of up to this many nodes asks for one fused kernel. A larger file is treated as a network.
SMALL_GRAPH = 16

_IMPORT_SECONDS = 3600
_OF_HALVES = (
    "The model stores halves, and a task's file holds float32. Judge the tasks that are not quantized with "
    "--precision fp16, on a phone or with --target sim:cortex-a715."
)


def read_task(path: Path) -> Task:
    """Returns an .onnx or a .py file as one task. Runs the .py file."""
    return import_model(path, Given(), fused=True).found[0].task


def import_model(path: Path, given: Given, *, fused: bool | None = None) -> Imported:
    """Returns a task for each distinct node of a model, or one task `fused` from all the nodes. Runs a .py file."""
    with naming(path):
        load: Callable[[], onnx.ModelProto] = partial(read_model, path)
        if is_python(path):
            model, samples = export_to_onnx(path, given.shapes, fused=bool(fused))
            load = partial(without_idle_casts, model.SerializeToString())
            given = Given(samples=samples | dict(given.samples))
        return isolated(partial(_import, path, load, given, fused), _IMPORT_SECONDS)


def _import(path: Path, load: Callable[[], onnx.ModelProto], given: Given, fused: bool | None) -> Imported:
    model = load()
    if not stores_halves(model):
        return _tasks_of(path, model, given, fused)
    imported = _tasks_of(path, widened(model), given, fused)
    return imported.model_copy(update={"advice": (_OF_HALVES, *imported.advice)})


def _tasks_of(path: Path, model: onnx.ModelProto, given: Given, fused: bool | None) -> Imported:
    network, own_id = analyse(model, given.samples), Notes.read(model).id
    if fused is None:
        fused = own_id is not None or (is_python(path) and len(network.live) <= SMALL_GRAPH)
    if fused:
        stem = re.sub(r"[^A-Za-z0-9-]+", "_", path.stem).strip("_-")[:80] or "model"
        task = fuse(model, given, own_id if own_id and stem == "model" else stem)
        task = with_both_signs(task) if is_python(path) else task
        check_varies(task.case)
        places = tuple(map(NodePlace.of, network.live.values()))
        found = Found(task=task, places=places, count=1)
        return Imported(found=(found,), folded=len(network.nodes) - len(network.live))
    return split(model, given, path.name.encode(errors="replace").decode())


def is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py"


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before any error."""
    try:
        yield
    except MkbError as error:
        raise type(error)(error.code, f"{path}: {error}") from None
