"""Runs one node on its own, and converts it to the tasks' opset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import onnx
from onnx import helper, inliner, numpy_helper, version_converter

from mkb.errors import MkbError
from mkb.graphs.feeds import AnyArray
from mkb.graphs.network import reads
from mkb.tasks.cases import count_operations, make_model, static_shape
from mkb.tasks.operations import check_operations
from mkb.tasks.reference import Session, agree
from mkb.tasks.task import MAX_INPUT_BYTES, OPSET, check_size, opset_for

# Values by name: a tensor is an array, and a sequence is a list of arrays.
Tensors = Mapping[str, Any]

# Shape inference and the converter look at the values of tensors as small as this.
_SMALL = 64
_DEEPEST_DEFINITION = 2  # SwiGLU is defined by Swish, and Swish by Sigmoid.


@dataclass(frozen=True)
class Piece:
    """A node converted to the tasks' opset, where it may be several nodes, and the extra constants that they need."""

    nodes: Sequence[onnx.NodeProto]
    constants: Mapping[str, AnyArray]


def run_nodes(
    nodes: Sequence[onnx.NodeProto], wanted: Sequence[str], opsets: Mapping[str, int], known: Tensors
) -> Tensors:
    if all(
        not node.domain and is_current(node, opsets[""]) and not any(a.g.node for a in node.attribute) for node in nodes
    ):
        # ONNX Runtime has some operators only in the opset that they came with.
        opsets = {**opsets, "": min(opsets[""], opset_for(node.op_type for node in nodes))}
    model = _model(nodes, wanted, opsets, known)
    inferred = onnx.shape_inference.infer_shapes(model).graph
    check_size("outputs", filter(None, map(static_shape, inferred.output)), 4 * MAX_INPUT_BYTES)
    check_operations(count_operations(inferred))
    feeds = {value.name: known[value.name] for value in model.graph.input}
    return dict(zip(wanted, Session(model.SerializeToString()).run(feeds), strict=True))


def operations_of(piece: Piece, inputs: Tensors) -> int:
    model = _model(
        piece.nodes, [], {"": opset_for(node.op_type for node in piece.nodes)}, {**inputs, **piece.constants}
    )
    return count_operations(onnx.shape_inference.infer_shapes(model).graph)


def is_current(node: onnx.NodeProto, opset: int) -> bool:
    """Returns whether the operator's definition is the same in the model's opset and in the tasks' opset."""
    versions = [version for version in (opset, opset_for([node.op_type])) if onnx.defs.has(node.op_type, version)]
    return len(versions) == 2 and len({onnx.defs.get_schema(node.op_type, v).since_version for v in versions}) == 1


def is_spelled_out(node: onnx.NodeProto, opset: int) -> bool:
    """Returns whether a task would hold ONNX's definition of the node by other operators, as it does for Attention."""
    if node.domain or not onnx.defs.has(node.op_type, opset):
        return False
    schema = onnx.defs.get_schema(node.op_type, opset)
    unfit = schema.deprecated or not onnx.defs.has(node.op_type, opset_for([node.op_type]))
    return bool(unfit and (schema.has_function or schema.has_context_dependent_function))  # type: ignore[attr-defined]


def convert(node: onnx.NodeProto, opset: int, inputs: Tensors, expected: Tensors | None) -> tuple[Piece, Tensors]:
    """Returns a node converted to the tasks' opset, and the converted node's outputs.

    `expected` are the original node's outputs, if ONNX Runtime can run its opset.
    """
    wanted = list(filter(None, node.output))
    failure = f"its opset {opset} form has no equal in opset {OPSET}; export the model at opset {OPSET}"
    model, target = _model([node], wanted, {"": opset}, inputs), OPSET
    try:
        if is_spelled_out(node, opset):
            model = _spelled_out(model)
        else:
            target = opset_for([node.op_type])
        graph = version_converter.convert_version(model, target).graph
    except (RuntimeError, version_converter.ConvertError, onnx.shape_inference.InferenceError) as error:
        raise MkbError("bad_task", f"{failure} ({str(error).rpartition('failed: ')[2].strip()})") from None

    # Each conversion numbers its new tensors from the start, so their names would clash with the next conversion's.
    old = {"", *inputs, *wanted}
    known = dict(inputs) | {
        f"{wanted[0]}{tensor.name}": numpy_helper.to_array(tensor)
        for tensor in graph.initializer
        if tensor.name not in old
    }
    nodes: list[onnx.NodeProto] = []
    values = dict(known)
    for made in _needed(graph.node, wanted):
        for names in (made.input, made.output):
            names[:] = [name if name in old else f"{wanted[0]}{name}" for name in names]
        by_value = {"Shape": [], "CastLike": made.input[:1]}.get(made.op_type, made.input)
        is_fixed = all(name in known and name not in inputs for name in by_value if name)
        if is_fixed and made.output[0] not in old:
            if missing := [name for name in made.input if name and name not in values]:
                values |= run_nodes(_needed(nodes, missing), missing, {"": target}, known)
            known |= (found := run_nodes([made], made.output, {"": target}, values))
            values |= found
        else:
            nodes.append(with_old_defaults(made, opset))
    outputs = run_nodes(nodes, wanted, {"": target}, known)
    if expected and not all(agree(outputs[name], expected[name]) for name in wanted):
        raise MkbError("bad_task", failure)
    read = {name for made in nodes for name in made.input} - inputs.keys()
    return Piece(nodes, {name: value for name, value in known.items() if name in read}), outputs


def _spelled_out(model: onnx.ModelProto) -> onnx.ModelProto:
    """Returns a model of one node with ONNX's definition in the node's place, down to operators of the tasks' opset."""
    graph = model.graph
    graph.value_info.extend(helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in graph.initializer)
    operators = {graph.node[0].op_type}
    for _ in range(_DEEPEST_DEFINITION):
        typed = onnx.shape_inference.infer_shapes(model)
        model = inliner.inline_selected_functions(
            typed, [("", name) for name in operators], inline_schema_functions=True
        )
        operators = {node.op_type for node in model.graph.node if not onnx.defs.has(node.op_type, OPSET)}
    return model


def _needed(nodes: Sequence[onnx.NodeProto], wanted: Sequence[str]) -> list[onnx.NodeProto]:
    """Returns the nodes that the wanted tensors depend on."""
    names, kept = set(wanted), []
    for node in reversed(nodes):
        if names.intersection(filter(None, node.output)):
            names.update(reads(node))
            kept.append(node)
    return kept[::-1]


def with_old_defaults(node: onnx.NodeProto, opset: int) -> onnx.NodeProto:
    """Returns a converted node with the old defaults of Resize restored.

    The converter overlooks that Resize placed its samples differently before opset 11.
    """
    if node.op_type == "Resize" and opset < 11:
        old = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        given = {attribute.name for attribute in node.attribute}
        node.attribute.extend(helper.make_attribute(name, value) for name, value in old.items() if name not in given)
    return node


def _model(
    nodes: Sequence[onnx.NodeProto], wanted: Sequence[str], opsets: Mapping[str, int], known: Tensors
) -> onnx.ModelProto:
    inputs, small = [], []
    for name in dict.fromkeys(name for node in nodes for name in reads(node) if name in known):
        value = known[name]
        if isinstance(value, list):
            kind = helper.np_dtype_to_tensor_dtype(value[0].dtype) if value else onnx.TensorProto.FLOAT
            inputs.append(helper.make_tensor_sequence_value_info(name, kind, None))
        elif value.size <= _SMALL or value.dtype.name.endswith("int4"):  # ONNX Runtime cannot be fed half bytes.
            small.append(numpy_helper.from_array(value, name))
        else:
            inputs.append(
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
            )
    return make_model(nodes, inputs, [helper.make_empty_tensor_value_info(name) for name in wanted], small, opsets)
