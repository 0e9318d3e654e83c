"""Finds the type and the shape of a model's tensors in one run, without keeping their values."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from mkb.graphs.feeds import AnyArray
from mkb.graphs.network import Network
from mkb.tasks.reference import Session
from mkb.tasks.task import Shape

_FLAT, _NONE = "mkb/flat", "mkb/none"


@dataclass(frozen=True)
class Probed:
    onnx_type: int
    shape: Shape

    @classmethod
    def of(cls, array: AnyArray) -> "Probed":
        return cls(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


def probe(
    network: Network, inputs: Mapping[str, AnyArray], wanted: Collection[str]
) -> tuple[dict[str, Probed], dict[str, AnyArray]]:
    """Returns the type and shape of every tensor, and the values of the `wanted` results. Sequences are left out."""
    results = [name for node in network.nodes for name in _tensors_of(node, network.opset)]
    kept = [name for name in results if name in wanted]
    probed = [name for name in results if name not in wanted]
    probes = [
        node
        for name in probed
        for node in (
            helper.make_node("Shape", [name], [f"{name}/mkb/shape"]),
            helper.make_node("Reshape", [name, _FLAT], [f"{name}/mkb/flat"]),
            helper.make_node("Gather", [f"{name}/mkb/flat", _NONE], [f"{name}/mkb/empty"]),
        )
    ]
    outputs = [*kept, *(f"{name}/mkb/{part}" for name in probed for part in ("shape", "empty"))]
    operands = [
        numpy_helper.from_array(np.array(value, np.int64), name) for name, value in ((_FLAT, [-1]), (_NONE, []))
    ]
    graph = helper.make_graph(
        [*network.nodes, *probes],
        "probed",
        [value for value in network.inputs if value.name in inputs],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [*network.initializers.values(), *operands],
    )
    opsets = [helper.make_opsetid(*entry) for entry in network.opsets.items()]
    model = helper.make_model(graph, ir_version=10, opset_imports=opsets)
    got = dict(zip(outputs, Session(model.SerializeToString()).run(inputs), strict=True))

    values = {name: got[name] for name in kept}
    facts = {name: Probed(tensor.data_type, tuple(tensor.dims)) for name, tensor in network.initializers.items()}
    facts |= {name: Probed.of(array) for name, array in {**inputs, **values}.items()}
    for name in probed:
        facts[name] = Probed(Probed.of(got[f"{name}/mkb/empty"]).onnx_type, tuple(got[f"{name}/mkb/shape"].tolist()))
    return facts, values


def _tensors_of(node: onnx.NodeProto, opset: int) -> list[str]:
    if not node.domain and onnx.defs.has(node.op_type, opset):
        types = (kind for output in onnx.defs.get_schema(node.op_type, opset).outputs for kind in output.types)
        if not any(kind.startswith("tensor") for kind in types):
            return []
    return list(filter(None, node.output))
