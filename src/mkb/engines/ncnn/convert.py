"""Converts a task for ncnn with pnnx, once for each content. native/ncnn/baseline.hpp reads the result."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import onnx

from mkb.engines.engine import Conversion
from mkb.engines.ncnn.releases import RELEASE, converter
from mkb.engines.ncnn.rewrite import for_converter
from mkb.errors import Fault
from mkb.frozen import digest
from mkb.system.home import cached
from mkb.system.sandbox import Limits, Sandbox
from mkb.targets.wire import blob, integers, sequence
from mkb.tasks.task import Task, Tensor
from mkb.tasks.untrusted import reads_onnx

_LIMITS = Limits(seconds=120, memory_bytes=8 << 30, file_bytes=1 << 30)
_GRAPH, _WEIGHTS, _EXAMPLE = "model.ncnn.param", "model.ncnn.bin", "model_ncnn.py"
# pnnx prints this before it reads the model. Otherwise the fault is ours, and must not be cached as the task's.
_STARTED = "ncnnparam ="
_MOST_AXES = 4


class _UnconvertibleError(Exception):
    pass


class _Layer(NamedTuple):
    type: str
    name: str
    inputs: Sequence[str]
    outputs: Sequence[str]


def convert(task: Task, sandbox: Sandbox) -> Conversion:
    try:
        return Conversion(model=_model(task, sandbox))
    except _UnconvertibleError as reason:
        return Conversion(problem=f"ncnn cannot convert this task: {reason}")


def _model(task: Task, sandbox: Sandbox) -> bytes:
    if task.case.is_quantized:
        raise _UnconvertibleError("pnnx reads no quantized graph, and ncnn's int8 layers have no zero points")
    if other := next((tensor for tensor in task.case.results if not tensor.is_float), None):
        raise _UnconvertibleError(f"its layers give only floats, and {other.name} is {other.dtype}")
    model = for_converter(task.onnx)
    folder = cached("ncnn", digest(RELEASE, model), partial(_run_pnnx, model, sandbox))
    log = (folder / "log").read_text()
    if not (folder / _EXAMPLE).exists():  # It is written last.
        raise _UnconvertibleError(f"pnnx failed after: {log.strip().splitlines()[-1][:200]}")
    graph, example = (folder / _GRAPH).read_text(), (folder / _EXAMPLE).read_text()
    layers = [_layer(line) for line in graph.splitlines()[2:]]
    # pnnx writes what it cannot translate under PyTorch's name or ONNX's, and succeeds.
    ignored = re.findall(r"^(?:todo|ignore) (\S+)", log, re.MULTILINE)
    if unknown := [layer.type for layer in layers if layer.type in ignored or not layer.type.isalnum()]:
        raise _UnconvertibleError(f"pnnx has no layer of ncnn's for {unknown[0]}")

    tensors = {tensor.name: tensor for tensor in (*task.case.variables, *task.case.results)}
    inputs, outputs = (
        sequence(_edge(tensors[name], f"{prefix}{index}", example) for index, name in enumerate(names))
        for prefix, names in zip(("in", "out"), _edge_names(task.onnx), strict=True)
    )
    described = (
        blob(each.type) + blob(each.name) + sequence(map(blob, each.inputs)) + sequence(map(blob, each.outputs))
        for each in layers
    )
    return blob(graph) + blob((folder / _WEIGHTS).read_bytes()) + sequence(described) + inputs + outputs


@reads_onnx
def _edge_names(model: bytes) -> tuple[list[str], list[str]]:
    graph = onnx.load_from_string(model).graph
    return [value.name for value in graph.input], [value.name for value in graph.output]


def _layer(line: str) -> _Layer:
    kind, name, reads, writes, *blobs = line.split()
    return _Layer(kind, name, blobs[: int(reads)], blobs[int(reads) :][: int(writes)])


def _edge(tensor: Tensor, name: str, example: str) -> bytes:
    """Describes an input or output. Only pnnx's example of use says which axis it has made ncnn's batch, if any."""
    if not (found := re.search(rf"\b{name}\.numpy\(.*?batch_index=(\d+)", example)):
        raise _UnconvertibleError(f"pnnx dropped {tensor.name}")
    axis, shape = int(found[1]), list(tensor.shape)
    batch = shape.pop(axis) if axis < len(shape) else 1
    if batch > 1 and any(extent > 1 for extent in shape[:axis]):
        raise _UnconvertibleError(f"pnnx takes an inner axis of {tensor.name} for the batch")
    if len(shape) > _MOST_AXES:
        raise _UnconvertibleError(f"{tensor.name} has more than {_MOST_AXES} axes besides the batch")
    return blob(tensor.name) + blob(name) + integers(batch) + sequence(map(integers, shape or [1]))


def _run_pnnx(model: bytes, sandbox: Sandbox, folder: Path) -> None:
    (folder / "model.onnx").write_bytes(model)
    command: list[Path | str] = [converter(), "model.onnx", "fp16=0"]
    finished = sandbox.run(command, folder=folder, limits=_LIMITS, readable=command[:1], environment={})
    if finished.timed_out or finished.killed or _STARTED not in finished.log:
        raise Fault("ncnn_failed", f"ncnn's converter did not start, or not end: {finished.log.strip()[-1000:]}")
    for path in folder.glob("model*"):
        if not finished.ok or path.name not in (_GRAPH, _WEIGHTS, _EXAMPLE):
            path.unlink()
    (folder / "log").write_text(finished.log)
