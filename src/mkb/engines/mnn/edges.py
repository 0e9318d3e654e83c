"""Takes the layout conversions at a task's edges out of its converted model.

MNN computes convolutions, poolings and products on packed tensors (NC4HW4). Alone, such an operator converts its input
and its output on every call, which a network of them does only at its ends. So the timed model takes and gives those
tensors packed, and the supervisor converts them off the clock.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

from mkb.compiler.device import Device
from mkb.engines.engine import Conversion, Input
from mkb.engines.mnn.convert import convert
from mkb.engines.mnn.model_file import OpType, StoredOp, read_outline, rewired
from mkb.engines.mnn.operands import tensors_in
from mkb.system.sandbox import Sandbox
from mkb.tasks.precision import Precision
from mkb.tasks.task import Task

_READ_ONLY_SHAPES = (OpType.SHAPE, OpType.RANK, OpType.SIZE)
_KEEP_ORDER = (OpType.RESHAPE, OpType.SQUEEZE, OpType.UNSQUEEZE)


def pack_on(device: Device, precision: Precision) -> int:
    """Returns how many channels MNN packs together. The wheel has no AVX-512 code, which would pack 16."""
    return 8 if "avx2" in device.features or precision == "fp16" else 4


def convert_for_timing(task: Task, sandbox: Sandbox) -> Conversion:
    return without_edges(convert(task, sandbox), task, sandbox)


def without_edges(conversion: Conversion, task: Task, sandbox: Sandbox) -> Conversion:
    """Returns a task's model less the conversions at its edges. `packed` has the tensors that are then packed."""
    if not (model := conversion.model) or conversion.packed:
        return conversion
    outline = read_outline(model)
    results = [tensor.name for tensor in task.case.results]
    floats = {each.name: each for each in (*task.case.variables, *task.case.results) if each.is_float}
    twins = {name: twin for name in floats if (twin := _packed_twin(name, outline.ops, results))}
    found = tensors_in(model, (), sandbox) if twins or task.case.nodes else {}
    already = {name: found[name].shape for name in floats if name in found and found[name].layout == "NC4HW4"}
    shapes = {name: found[twin].shape for name, twin in twins.items() if twin in found}
    shapes = {name: shape for name, shape in shapes.items() if shape[1:] and math.prod(shape) == floats[name].size}
    if not shapes:
        return Conversion(model=model, packed=already)

    # Each packed tensor takes the name of its row-major twin, which may still be there for its shape.
    swapped = {name: twins[name] for name in shapes} | {twins[name]: name for name in shapes}
    inputs = [Input(name, shape) for name, shape in shapes.items() if name not in results]
    wanted = [twins[name] if name in shapes else name for name in results]
    ops = _needed(outline.ops, wanted, given={twins[each.name] for each in inputs})
    tensors = [swapped.get(name, name) for name in outline.tensors]
    return Conversion(model=rewired(model, inputs, ops, tensors, results), packed=shapes | already)


def _packed_twin(name: str, ops: Sequence[StoredOp], results: Collection[str]) -> str | None:
    """Returns the packed tensor that an input is converted to, or an output from, with at most a reshape between."""
    if name in results:
        writers = {output: op for op in ops for output in op.outputs}
        while (writer := writers.get(name)) and writer.type in _KEEP_ORDER:
            name = writer.inputs[0]
        return writer.inputs[0] if writer and writer.unpacks else None

    readers = defaultdict(list)
    for op in ops:
        for read in op.inputs if op.type not in _READ_ONLY_SHAPES else ():
            readers[read].append(op)
    # An input whose values are also read row-major has to arrive row-major.
    while len(readers[name]) == 1 and name not in results:
        (reader,) = readers[name]
        if reader.type not in _KEEP_ORDER:
            return reader.outputs[0] if reader.packs else None
        name = reader.outputs[0]
    return None


def _needed(ops: Sequence[StoredOp], wanted: Collection[str], given: Collection[str]) -> list[StoredOp]:
    """Returns the model's inputs, and the operators that compute `wanted` from them and from `given`."""
    open_tensors, kept = set(wanted), []
    for op in reversed(ops):
        if op.type == OpType.INPUT or any(name in open_tensors and name not in given for name in op.outputs):
            kept.append(op)
            open_tensors.update(op.inputs)
    return kept[::-1]
