"""Finds the inputs and outputs that a kernel may ask to have with their channels packed.

Converting is off the clock, so it is allowed only where axis 1 is truly channels. Inside a network such a tensor would
already be packed, while converting any other could do a task's own work, such as a Transpose.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import onnx

from mkb.tasks.cases import graph_with_shapes, static_shape
from mkb.tasks.task import Case, Shape
from mkb.tasks.untrusted import reads_onnx

# Axis 1 of their first input and of their first output is channels.
_OF_IMAGES = {
    *("Conv", "ConvTranspose", "DeformConv", "Resize"),
    *("AveragePool", "LpPool", "MaxPool", "GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool"),
    *("BatchNormalization", "GroupNormalization", "InstanceNormalization", "LRN"),
}
# They leave every axis where it is.
_KEEPING_AXES = {
    *("Add", "Div", "Max", "Mean", "Min", "Mul", "Pow", "PRelu", "Sub", "Sum", "Where"),
    *("Abs", "Ceil", "Cos", "Erf", "Exp", "Floor", "Log", "Neg", "Reciprocal", "Round", "Sign", "Sin", "Sqrt"),
    *("Celu", "Clip", "Elu", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Mish", "Relu", "Selu", "Sigmoid"),
    *("Softplus", "Softsign", "Tanh", "ThresholdedRelu"),
    *("Cast", "DequantizeLinear", "Identity", "QuantizeLinear", "Concat", "Split"),
}


@reads_onnx
def packable(case: Case) -> list[str]:
    """Returns the names of the inputs and outputs that a kernel may have packed."""
    graph = graph_with_shapes(case.onnx)
    edges = [*case.variables, *case.results]
    shapes = {value.name: static_shape(value) or () for value in graph.value_info}
    images = _images(graph, shapes | {tensor.name: tensor.shape for tensor in edges})
    return [tensor.name for tensor in edges if tensor.is_float and len(tensor.shape) > 2 and tensor.name in images]


def _images(graph: onnx.GraphProto, shapes: Mapping[str, Shape]) -> set[str]:
    """Returns the tensors whose axis 1 is channels."""
    tied: defaultdict[str, set[str]] = defaultdict(set)
    for node in graph.node:
        if node.op_type in _KEEPING_AXES:
            rank = len(shapes.get(node.output[0], ()))
            alike = {name for name in (*node.input, *node.output) if len(shapes.get(name, ())) == rank}
            for name in alike:
                tied[name] |= alike
    images: set[str] = set()
    reached = set(_ends_of_image_operators(graph, shapes))
    while reached:
        images |= reached
        reached = {other for name in reached for other in tied[name]} - images
    return images


def _ends_of_image_operators(graph: onnx.GraphProto, shapes: Mapping[str, Shape]) -> Iterator[str]:
    for node in graph.node:
        if node.op_type in _OF_IMAGES:
            read, written = shapes.get(node.input[0], ()), shapes.get(node.output[0], ())
            # A Resize can scale any axis, and one that scales axis 1 has its channels elsewhere.
            if len(read) > 2 and (node.op_type != "Resize" or read[:2] == written[:2]):
                yield from (node.input[0], node.output[0])
