"""Writes a task as a PyTorch model in KernelBench's form."""

import base64
import json
import keyword
import math
import re
from collections.abc import Iterable, Mapping

import numpy as np
import onnx
from onnx import helper, numpy_helper

from mkb.errors import MkbError
from mkb.graphs.exporting.rendering import identifiers, render
from mkb.graphs.feeds import AnyArray
from mkb.graphs.network import structural_inputs
from mkb.graphs.pytorch.definitions import definitions, imported_names, preamble
from mkb.tasks.inputs import grid
from mkb.tasks.task import OPSET, Constant, Distribution, Task, Variable

_MAX_LITERAL = 16
# The values of attributes that the definitions in operators/ do not compute.
_UNWRITTEN = {("Resize", f'"{value}"') for value in ("cubic", "half_pixel_symmetric", "tf_crop_and_resize")}
# The attributes of torch.nn.Module, which it refuses as names of buffers.
_MODULE_NAMES = {
    *("apply", "bfloat16", "buffers", "children", "cpu", "cuda", "double", "forward", "half", "ipu", "modules", "mtia"),
    *("parameters", "self", "to", "train", "training", "xpu", "state_dict", "compile", "eval", "float", "type"),
}


def model_source(task: Task) -> str:
    """Returns the source of a task's model.py. Raises MkbError if operators/ lacks an operator or an attribute."""
    graph = onnx.load_from_string(task.onnx).graph
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    tensors = {tensor.name: tensor for tensor in task.case.inputs if tensor}
    reserved = {*keyword.kwlist, *_MODULE_NAMES, *definitions(), *imported_names()}
    everything = [*tensors, *(name for node in graph.node for name in node.output if name)]
    names = dict(zip(everything, identifiers(everything, reserved), strict=True))

    steps = [(_targets(node.output, names), _call(node, names, arrays, task.opset)) for node in graph.node]
    inputs = {names[variable.name]: _drawn(variable) for variable in task.case.variables}
    weights, packed = {}, {}
    for name in _weights(graph):
        tensor, array = tensors[name], arrays[name]
        assert isinstance(tensor, Constant)
        if task.case.is_quantized:
            # model.onnx alone must give this same source, by which an unedited pair is known. PyTorch's exporter would
            # turn the graph into float operators.
            tensor = tensor.model_copy(update={"origin": None})
        if tensor.dtype == "int4":
            tensor, array = tensor.model_copy(update={"dtype": "int8"}), array.astype(np.int8)
        if expression := _short_form(tensor, array):
            weights[names[name]] = expression
        else:
            weights[names[name]] = f"unpacked({tensor.shape}, torch.{tensor.dtype}, PACKED[{_literal(names[name])}])"
            packed[names[name]] = base64.b64encode(array.tobytes()).decode()

    code = " ".join((*inputs.values(), *weights.values()))
    imports, functions = preamble([*(node.op_type for node in graph.node), *re.findall(r"(?<![.\w])(\w+)\(", code)])
    results = _targets((tensor.name for tensor in task.case.results), names)
    return render(
        "model.py",
        task=task,
        imports=imports,
        weights=weights,
        inputs=inputs,
        steps=steps,
        results=results,
        functions=functions,
        packed=packed,
    )


def _weights(graph: onnx.GraphProto) -> list[str]:
    """Returns the constants that some node reads as a tensor. The other constants are written into the calls."""
    read = {name for node in graph.node for name in node.input if name not in structural_inputs(node, OPSET)}
    return [tensor.name for tensor in graph.initializer if tensor.name in read]


def _targets(outputs: Iterable[str], names: Mapping[str, str]) -> str:
    return ", ".join(names.get(name, "_") for name in outputs)


def _call(node: onnx.NodeProto, names: Mapping[str, str], constants: Mapping[str, AnyArray], opset: int) -> str:
    definition = definitions().get(node.op_type)
    if not definition:
        raise MkbError("no_pytorch_form", f"mkb has no PyTorch form of {node.op_type}")
    structural = structural_inputs(node, OPSET)
    arguments = []
    for name in node.input:
        if name in structural:
            arguments.append(_literal(constants[name].tolist()) if name in constants else f"{names[name]}.tolist()")
        else:
            arguments.append(f"self.{names[name]}" if name in constants else names.get(name, "None"))
    while arguments[-1] == "None":
        arguments.pop()

    declared = onnx.defs.get_schema(node.op_type, opset).attributes
    for attribute in node.attribute:
        value, default = helper.get_attribute_value(attribute), declared[attribute.name].default_value
        if attribute.name in definition.keywords and (node.op_type, _literal(value)) not in _UNWRITTEN:
            arguments.append(f"{attribute.name}={_literal(value)}")
        elif not (default.name and helper.get_attribute_value(default) == value):
            raise MkbError("no_pytorch_form", f"mkb has no PyTorch form of {node.op_type} with this {attribute.name}")
    if "outputs" in definition.keywords and len(node.output) > 1:
        arguments.append(f"outputs={len(node.output)}")
    return f"{definition.callee}({', '.join(arguments)})"


def _drawn(variable: Variable) -> str:
    """Returns an expression that draws an input's ordinary values."""
    values, shape, spec = variable.ordinary, variable.shape, grid(variable, variable.ordinary)
    if values.distinct_along is not None or (values.step and variable.is_float):
        levels = f"torch.randint({spec.levels}, {shape})"
        if values.distinct_along is not None:
            levels = f"distinct({shape}, {spec.levels}, axis={values.distinct_along})"
        low, step = (_literal(float(each) if variable.is_float else int(each)) for each in (spec.low, spec.step))
        text = f"{low} + {step} * {levels}.to(torch.{variable.dtype})"
    elif variable.is_float:
        text = f"uniform({shape}, {_literal(values.low)}, {_literal(values.high)})"
    else:
        text = f"torch.randint({values.low:.0f}, {values.high + 1:.0f}, {shape}, dtype=torch.{variable.dtype})"
    if values.values:
        text = f"mixed({text}, {_literal(spec.specials.tolist())}, share={values.share})"
    return f"boxes({text})" if values.boxes else text


def _short_form(tensor: Constant, array: AnyArray) -> str | None:
    if tensor.size <= _MAX_LITERAL:
        shaped = f".reshape({tensor.shape})" if len(tensor.shape) > 1 else ""
        items = array.ravel().tolist() if shaped else array.tolist()
        return f"torch.tensor({_literal(items)}, dtype=torch.{tensor.dtype}){shaped}"
    if not array.any() and not tensor.is_float:
        return f"torch.zeros({tensor.shape}, dtype=torch.{tensor.dtype})"
    if tensor.origin and tensor.is_float:
        values, key = tensor.origin
        if values == Distribution(low=values.low, high=values.high):
            return f"seeded({tensor.shape}, {values.low}, {values.high}, key={key % 2**64:#x})"
    return None


def _literal(value: object) -> str:
    match value:
        case list():
            return f"[{', '.join(map(_literal, value))}]"
        case bytes():
            return _literal(value.decode(errors="replace"))
        case str():
            return json.dumps(value)
        case float():  # Our floats are all float32, so the shortest decimal that gives the same float32 will do.
            return str(np.float32(value)) if math.isfinite(value) else re.sub(r"\b(?=[in])", "torch.", str(value))
    return repr(value)
