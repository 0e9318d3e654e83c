"""Makes a Case from an ONNX graph. Tasks from every source pass through here, so the limits on tasks are here too."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from mkb.errors import MkbError
from mkb.tasks.elements import BY_ONNX_TYPE, ELEMENT_TYPES, Array, DType, stored
from mkb.tasks.inputs import sample
from mkb.tasks.operations import Layer, check_operations, operations
from mkb.tasks.quantization import quantized_tolerance
from mkb.tasks.reference import Reference
from mkb.tasks.task import (
    MAX_INPUT_BYTES,
    MAX_OUTPUT_BYTES,
    OPSET,
    Attribute,
    Case,
    Constant,
    Distribution,
    Node,
    Tensor,
    Variable,
    check_size,
    opset_for,
)
from mkb.tasks.untrusted import reads_onnx

# The versions that came with opsets 20 and 21. Fixed, so that a newer onnx package changes no task's hash.
_IR_VERSION, _IR_VERSION_OF_21 = 9, 10
DATA_DEPENDENT = {"Compress", "NonMaxSuppression", "NonZero", "Unique"}
RANDOM = {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
_PLAIN_ATTRIBUTES = (AttributeProto.INT, AttributeProto.INTS, AttributeProto.FLOAT, AttributeProto.STRING)

# An input's ordinary values, followed by each set of edge values.
Values = tuple[Distribution, ...]


def make_case(
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[Tensor],
    constants: Sequence[TensorProto],
    outputs: Sequence[str],
    values_of: Callable[[Tensor], Values],
    origins: Mapping[str, tuple[Distribution, int]] | None = None,
) -> Case:
    """Returns the Case of a graph, after checking the graph and working out its outputs.

    `inputs` are the inputs that are not constant.
    """
    for node in nodes:
        check_node(node)
    if not inputs:
        raise MkbError("bad_task", "every input is constant, which leaves a kernel nothing to do at run time")
    check_size("inputs", [tensor.shape for tensor in inputs] + [tensor.dims for tensor in constants], MAX_INPUT_BYTES)
    _check_not_packed(inputs)
    variables = [_variable(tensor, values_of(tensor)) for tensor in inputs]
    tensors: list[Constant | Variable] = [*variables, *(constant_of(each, origins) for each in constants)]
    known = {tensor.name: tensor for tensor in tensors}

    untyped = [helper.make_empty_tensor_value_info(name) for name in outputs]
    model = make_model(nodes, [_declared(tensor) for tensor in inputs], untyped, constants)
    results = {tensor.name: tensor for tensor in _results(model, variables)}
    del model.graph.output[:]
    model.graph.output.extend(map(_declared, results.values()))

    single = nodes[0] if len(nodes) == 1 else None
    return Case(
        onnx=model.SerializeToString(deterministic=True),
        inputs=tuple(known.get(name) for name in (single.input if single else known)),
        outputs=tuple(results.get(name) for name in (single.output if single else results)),
        attributes=_attributes(single) if single else {},
        nodes=() if single else tuple(map(node_of, nodes)),
        tolerance=quantized_tolerance(model, variables),
    )


def initializer(tensor: Tensor, values: Array) -> TensorProto:
    if tensor.element.per_byte == 1:
        return numpy_helper.from_array(values.astype(tensor.dtype, copy=False), tensor.name)
    return TensorProto(
        name=tensor.name, data_type=tensor.element.onnx_type, dims=tensor.shape, raw_data=tensor.pack(values)
    )


def _check_not_packed(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors:
        if tensor.element.per_byte > 1:
            raise MkbError("bad_task", f"'{tensor.name}' is {tensor.dtype}, which only a constant may be; use int8")


def make_model(
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[onnx.ValueInfoProto],
    outputs: Sequence[onnx.ValueInfoProto],
    constants: Sequence[TensorProto],
    opsets: Mapping[str, int] | None = None,
) -> onnx.ModelProto:
    dtypes = (TensorProto.DataType.Name(tensor.data_type).lower() for tensor in constants)
    attributes = (attribute.name for node in nodes for attribute in node.attribute)
    opsets = opsets or {"": opset_for([*dtypes, *attributes, *(node.op_type for node in nodes)])}
    imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
    graph = helper.make_graph(nodes, "task", inputs, outputs, constants)
    ir_version = _IR_VERSION_OF_21 if opsets.get("", OPSET) > OPSET else _IR_VERSION
    return helper.make_model(graph, ir_version=ir_version, opset_imports=imports)


def count_operations(graph: onnx.GraphProto, variables: Sequence[Variable] = ()) -> int:
    """Returns the operation count of a graph with inferred shapes. Nodes with unknown input shapes are left out."""
    total = 0
    for layer in layers(graph, variables):
        with suppress(LookupError, ValueError):  # If a node has the wrong ranks, ONNX Runtime explains it better.
            total += operations(layer)
    return total


def graph_with_shapes(serialized: bytes) -> onnx.GraphProto:
    """Returns a model's graph with the shapes of its tensors, and without the values of its weights."""
    model = onnx.load_from_string(serialized)
    boxes = {name for node in model.graph.node if node.op_type == "RoiAlign" for name in node.input}
    for constant in model.graph.initializer:
        if (
            len(constant.dims) > 1 and constant.name not in boxes
        ):  # No shape depends on them, and inference would copy them twice.
            constant.ClearField("raw_data")
    return onnx.shape_inference.infer_shapes(model, data_prop=True).graph


def layers(graph: onnx.GraphProto, variables: Sequence[Variable] = ()) -> Iterator[Layer]:
    """Yields the standard nodes of a graph with inferred shapes, but for those whose input shapes are unknown."""
    return (layer for _, layer in layers_by_node(graph, variables))


def layers_by_node(
    graph: onnx.GraphProto, variables: Sequence[Variable] = ()
) -> Iterator[tuple[onnx.NodeProto, Layer]]:
    shapes = {value.name: static_shape(value) for value in (*graph.input, *graph.value_info, *graph.output)}
    shapes |= {"": ()} | {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    for node in graph.node:
        inputs = [shape for name in node.input if (shape := shapes.get(name)) is not None]
        if len(inputs) == len(node.input) and node.output and node.domain in ("", "ai.onnx"):
            plain = {each.name: _attribute(each) for each in node.attribute if each.type in _PLAIN_ATTRIBUTES}
            side = _span(node.input[1], graph, variables) if node.op_type == "RoiAlign" and inputs[1:] else 0
            yield node, Layer(node.op_type, inputs, math.prod(shapes.get(node.output[0]) or ()), plain, side)


def _span(name: str, graph: onnx.GraphProto, variables: Sequence[Variable]) -> float:
    """Returns how far apart the finite values of an input or a constant can be."""
    values = [value for each in graph.initializer if each.name == name for value in numpy_helper.to_array(each).flat]
    for drawn in (each for tensor in variables if tensor.name == name for each in (tensor.ordinary, *tensor.edges)):
        values += [drawn.low, drawn.high, *drawn.values]
    finite = [float(value) for value in values if math.isfinite(value)]
    return max(finite, default=0) - min(finite, default=0)


def dtype_of(name: str, code: int) -> DType:
    if code not in BY_ONNX_TYPE:
        kind = TensorProto.DataType.Name(code).lower() if code in TensorProto.DataType.values() else "unknown"
        raise MkbError(
            "bad_task", f"'{name}' is of type {kind}; a task can hold only {', '.join(ELEMENT_TYPES)} tensors"
        )
    return BY_ONNX_TYPE[code].in_graph


def static_shape(value: onnx.ValueInfoProto) -> tuple[int, ...] | None:
    tensor = value.type.tensor_type
    if tensor.HasField("shape") and all(dim.HasField("dim_value") and dim.dim_value >= 0 for dim in tensor.shape.dim):
        return tuple(dim.dim_value for dim in tensor.shape.dim)
    return None


@reads_onnx
def inferred_shapes(model: bytes) -> dict[str, tuple[int, ...] | None]:
    """Returns the shape of every tensor of a model, or None where ONNX cannot work it out."""
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    shapes = {value.name: static_shape(value) for value in (*graph.input, *graph.value_info, *graph.output)}
    return shapes | {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}


def check_node(node: onnx.NodeProto) -> None:
    if node.domain not in ("", "ai.onnx") or not onnx.defs.has(node.op_type, opset_for([node.op_type])):
        raise MkbError("bad_task", f"{node.domain} {node.op_type} is not an operator of ONNX opset {OPSET}".strip())
    if any(attribute.type in (AttributeProto.GRAPH, AttributeProto.GRAPHS) for attribute in node.attribute):
        raise MkbError("bad_task", f"{node.op_type} is control flow, which a task cannot hold")
    if node.op_type in DATA_DEPENDENT:
        raise MkbError("bad_task", f"the shape of {node.op_type}'s output depends on the data, and a task's is fixed")
    if node.op_type in RANDOM:
        raise MkbError("bad_task", f"{node.op_type} is random, so it has no right answer")
    if node.op_type.endswith("Pool") and _is_disputed(_attributes(node)):
        raise MkbError(
            "bad_task",
            f"ONNX Runtime and ONNX disagree on how a dilated {node.op_type} is padded here, so it has no right "
            "answer; write `pads` in place of auto_pad or ceil_mode",
        )


def _is_disputed(pooling: Mapping[str, Attribute]) -> bool:
    dilations = pooling.get("dilations", ())
    same = pooling.get("auto_pad") in ("SAME_UPPER", "SAME_LOWER")
    counts_overhang = bool(pooling.get("ceil_mode") and pooling.get("count_include_pad"))
    return isinstance(dilations, tuple) and any(step != 1 for step in dilations) and (same or counts_overhang)


def _results(model: onnx.ModelProto, variables: Sequence[Variable]) -> list[Tensor]:
    try:
        inferred = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True, data_prop=True)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError) as error:
        reason = re.sub(r"\[\w+Error\] |Inference error\(s\): |\(op_type:[^)]*\): ", "", str(error)).strip()
        raise MkbError("bad_task", f"the shapes, types and attributes do not fit together: {reason}") from None
    declared = inferred.graph.output
    dtypes = [dtype_of(value.name, value.type.tensor_type.elem_type) for value in declared]
    _check_not_packed(
        Tensor(name=value.name, dtype=dtype, shape=()) for value, dtype in zip(declared, dtypes, strict=True)
    )
    shapes = [static_shape(value) for value in declared]
    if None in shapes and any(not variable.is_float for variable in variables) and len(model.graph.node) == 1:
        raise MkbError("bad_task", "the output's shape depends on an input's values; make that input constant")
    check_size("outputs", filter(None, shapes), MAX_OUTPUT_BYTES)
    check_size("intermediate tensors", filter(None, map(static_shape, inferred.graph.value_info)), 4 * MAX_INPUT_BYTES)
    check_operations(count_operations(inferred.graph, variables))

    # Inference leaves some shapes open and gets a few wrong, so the reference has the last word.
    reference = Reference(model.SerializeToString(), variables)
    trials = [
        [array.shape for array in reference.outputs({v.name: sample(v, v.ordinary, key) for v in variables})]
        for key in range(3 if None in shapes else 1)
    ]
    if any(trial != trials[0] for trial in trials):
        raise MkbError("bad_task", "the output's shape depends on an input's values; make that input constant")
    check_size("outputs", trials[0], MAX_OUTPUT_BYTES)
    if not any(map(math.prod, trials[0])):
        raise MkbError("bad_task", "the output is empty, so any kernel would pass; check the shapes and attributes")
    return [
        Tensor(name=value.name, dtype=dtype, shape=shape)
        for value, dtype, shape in zip(declared, dtypes, trials[0], strict=True)
    ]


def _variable(tensor: Tensor, values: Values) -> Variable:
    return Variable(name=tensor.name, dtype=tensor.dtype, shape=tensor.shape, ordinary=values[0], edges=values[1:])


def constant_of(tensor: TensorProto, origins: Mapping[str, tuple[Distribution, int]] | None = None) -> Constant:
    plain = Tensor(name=tensor.name, dtype=dtype_of(tensor.name, tensor.data_type), shape=tuple(tensor.dims))
    data = plain.pack(stored(numpy_helper.to_array(tensor)))
    return Constant(**dict(plain), data=data, origin=(origins or {}).get(tensor.name))


def _declared(tensor: Tensor) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(tensor.name, tensor.element.onnx_type, tensor.shape)


def node_of(node: onnx.NodeProto) -> Node:
    return Node(
        operator=node.op_type, inputs=tuple(node.input), outputs=tuple(node.output), attributes=_attributes(node)
    )


def _attributes(node: onnx.NodeProto) -> dict[str, Attribute]:
    return {attribute.name: _attribute(attribute) for attribute in node.attribute}


def _attribute(attribute: AttributeProto) -> Attribute:
    match attribute.type:
        case AttributeProto.INT:
            return attribute.i
        case AttributeProto.FLOAT:
            return attribute.f
        case AttributeProto.STRING:
            return attribute.s.decode(errors="replace")
        case AttributeProto.INTS:
            return tuple(attribute.ints)
        case AttributeProto.FLOATS:
            return tuple(attribute.floats)
        case AttributeProto.STRINGS:
            return tuple(text.decode(errors="replace") for text in attribute.strings)
    raise MkbError(
        "bad_task", f"attribute '{attribute.name}' is not a number, a string or a list, so no kernel can read it"
    )
