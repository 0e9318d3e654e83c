"""Writes a small image classifier in the style of MobileNetV2, with random weights.

python examples/network/write_model.py FILE.onnx
"""

import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SIDE, CLASSES, EXPANSION = 160, 100, 6
BLOCKS = ((24, 2), (24, 1), (32, 2), (32, 1), (64, 2), (64, 1), (96, 2), (96, 1))  # Channels, and stride.


class Network:
    def __init__(self) -> None:
        self.nodes, self.weights, self._random = [], [], np.random.default_rng(0)
        self._limits = self.constant(np.array(0)), self.constant(np.array(6))

    def constant(self, values: np.ndarray) -> str:
        self.weights.append(numpy_helper.from_array(values.astype(np.float32), f"weight{len(self.weights)}"))
        return self.weights[-1].name

    def learned(self, *shape: int) -> tuple[str, str]:
        """Returns a layer's weights and its bias."""
        weights = self._random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        return self.constant(weights), self.constant(self._random.normal(0, 0.1, shape[0]))

    def node(self, operator: str, *inputs: str, **attributes: object) -> str:
        name = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def conv(self, x: str, reads: int, writes: int, size: int = 1, stride: int = 1, group: int = 1) -> str:
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        return self.node("Conv", x, *self.learned(writes, reads // group, size, size), group=group, **window)

    def relu6(self, x: str) -> str:
        return self.node("Clip", x, *self._limits)

    def inverted_residual(self, x: str, reads: int, writes: int, stride: int) -> str:
        wide = EXPANSION * reads
        y = self.relu6(self.conv(x, reads, wide))
        y = self.conv(self.relu6(self.conv(y, wide, wide, 3, stride, wide)), wide, writes)
        return self.node("Add", x, y) if (reads, stride) == (writes, 1) else y


def classifier() -> onnx.ModelProto:
    net, channels = Network(), 16
    x = net.relu6(net.conv("image", 3, channels, 3, 2))
    for writes, stride in BLOCKS:
        x, channels = net.inverted_residual(x, channels, writes, stride), writes
    pooled = net.node("Flatten", net.node("GlobalAveragePool", x))
    scores = net.node("Gemm", pooled, *net.learned(CLASSES, channels), transB=1)
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, SIDE, SIDE])
    output = helper.make_tensor_value_info(scores, TensorProto.FLOAT, [1, CLASSES])
    graph = helper.make_graph(net.nodes, "classifier", [image], [output], net.weights)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    onnx.save(classifier(), sys.argv[1])
