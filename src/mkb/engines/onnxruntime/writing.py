"""Writes a tuned model: an ONNX model with a custom node for each region. native/onnxruntime/operators runs it.

A node's inputs are the region's, and then the kernel's constants. Its attribute describes the region, and has the
region's own nodes to fall back on, without the weights that are among those constants.
"""

from collections.abc import Mapping, Sequence

import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from mkb.engines.engine import Region
from mkb.engines.regions.cutting import Cutter
from mkb.engines.regions.describing import describe
from mkb.frozen import digest
from mkb.targets.wire import blob, integers, sequence
from mkb.tasks.task import Constant

# ONNX Runtime prints the domain of an operator that it lacks.
DOMAIN = "tuned by MobileKernelBench, so register libmkb_operators.so as a custom ops library"

_SMALL = 128  # Bytes. Shapes are inferred from such constants before any weights are filled in.
_SHAREABLE = (TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT8, TensorProto.UINT8)


def write_tuned(content: bytes, regions: Sequence[Region]) -> bytes:
    cutter = Cutter(content)
    cutter.check(regions)
    nodes = [_node(region, cutter.part(region)) for region in regions]
    model = onnx.load_from_string(cutter.rest(list(zip(regions, nodes, strict=True))))
    model.opset_import.append(helper.make_opsetid(DOMAIN, 1))
    _store(model.graph, {_name(each.data): each for region in regions for each in region.constants})
    return bytes(model.SerializeToString())


def _name(data: bytes) -> str:
    """Names a constant by its content, so that equal ones are stored once."""
    return f"mkb.{digest(data)[:24]}"


def _store(graph: onnx.GraphProto, constants: Mapping[str, Constant]) -> None:
    """Adds the constants as plain bytes, but for those that the nodes outside the regions have too."""
    held = {_name(_data(each)): each.name for each in graph.initializer if each.data_type in _SHAREABLE}
    for node in (node for node in graph.node if node.domain == DOMAIN):
        node.input[:] = [held.get(name, name) for name in node.input]
    for name in sorted(constants.keys() - held.keys()):
        data = constants[name].data
        graph.initializer.add(name=name, data_type=TensorProto.UINT8, dims=[len(data)], raw_data=data)


def _node(region: Region, part: bytes) -> NodeProto:
    stored = {each.name: _name(each.data) for each in region.constants}
    inputs = [*region.reads, *dict.fromkeys(stored.values())]
    places = {name: place for place, name in enumerate(inputs)}
    encoded = describe(region, {own: places[name] for own, name in stored.items()}) + _weightless(part, places)
    node = helper.make_node("Region", inputs, list(region.writes), next(iter(region.writes)), domain=DOMAIN)
    node.attribute.add(name="mkb.region", type=onnx.AttributeProto.STRING, s=encoded)
    return node


def _weightless(part: bytes, places: Mapping[str, int]) -> bytes:
    model, weights = onnx.load_from_string(part), []
    _constants_as_initializers(model.graph)
    for tensor in model.graph.initializer:
        data = _data(tensor)
        if len(data) <= _SMALL or (place := places.get(_name(data))) is None:
            continue
        name, shape = tensor.name, list(tensor.dims)
        weights.append(blob(name) + integers(tensor.data_type, place, len(data)) + sequence(map(integers, shape)))
        tensor.CopyFrom(TensorProto(name=name, data_type=tensor.data_type, dims=shape))
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="kernel")  # It is replaced before it is looked for.
    return blob(model.SerializeToString()) + sequence(weights)


def _constants_as_initializers(graph: onnx.GraphProto) -> None:
    for position, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            graph.initializer.append(node.attribute[0].t)
            graph.initializer[-1].name = node.output[0]
            del graph.node[position]


def _data(tensor: TensorProto) -> bytes:
    return bytes(tensor.raw_data or numpy_helper.from_array(numpy_helper.to_array(tensor)).raw_data)
