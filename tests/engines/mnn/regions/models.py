"""Small models with regions, for a kernel that compiles in a moment."""

from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from mkb import Kernel
from mkb.compiler.runtime import host_sandbox
from mkb.engines.engine import Region
from mkb.engines.mnn.whole import convert_whole
from mkb.engines.registry import host_of
from mkb.system.sandbox import ALL_GUARDS
from mkb.tasks.elements import stored
from mkb.tasks.reference import Session
from mkb.tasks.task import Constant, Node, Tensor
from tests.support import DATA

HOST = host_of("mnn")
INTERPRETER = Kernel.load(Path(__file__).with_name("interpreter.cpp"))
RELU = Kernel.load(DATA / "real_relu.cpp")
MOST_ROWS = 20


class Model:
    """Made of lines such as "y = Add x bias". `inputs` are sample values, and any of their sizes may vary."""

    def __init__(self, lines, inputs, weights, outputs=("y",)):
        self.inputs, self.weights, self.outputs = inputs, weights, outputs
        self.nodes = [_node(*line.split()) for line in lines]
        graph = helper.make_graph(
            [helper.make_node(each.operator, each.inputs, each.outputs, **each.attributes) for each in self.nodes],
            "model",
            [_declared(name, value) for name, value in inputs.items()],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(value, name) for name, value in weights.items()],
        )
        self._proto = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
        for output, (name, value) in zip(self._proto.graph.output, self.run(inputs).items(), strict=True):
            output.CopyFrom(_declared(name, value))
        self.onnx = self._proto.SerializeToString()

    def run(self, inputs, names=None):
        proto = type(self._proto).FromString(self._proto.SerializeToString())
        proto.graph.output.extend(map(helper.make_empty_tensor_value_info, set(names or ()) - set(self.outputs)))
        names = list(names or self.outputs)
        return dict(zip(names, Session(proto.SerializeToString()).run(inputs, names), strict=True))

    def region(self, first, last, most_rows=MOST_ROWS):
        """Returns the nodes from `first` to `last` as a region for the interpreter."""
        nodes = self.nodes[first : last + 1]
        made = [name for node in nodes for name in node.outputs]
        read = dict.fromkeys(name for node in nodes for name in node.inputs if name not in made)
        inputs, outputs = tuple(map(self.tensor, read)), (self.tensor(made[-1]),)
        return Region("graph", INTERPRETER, inputs, outputs, tuple(nodes), {"most_rows": most_rows}, resizable=True)

    def tensor(self, name):
        if name in self.weights:
            return constant(name, self.weights[name])
        value = self.inputs[name] if name in self.inputs else self.run(self.inputs, [name])[name]
        return Tensor(name=name, dtype=value.dtype.name, shape=value.shape)

    def stock(self):
        return convert_whole(self.onnx, host_sandbox(ALL_GUARDS)).model

    def tuned(self, *regions):
        conversion = HOST.tuned_model(self.onnx, regions, host_sandbox(ALL_GUARDS))
        assert conversion.model, conversion.problem
        return conversion.model


def constant(name, value, kind=Constant):
    return kind(name=name, dtype=value.dtype.name, shape=value.shape, data=stored(value).tobytes())


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-0.3, 0.3, shape).astype(np.float32)


def tokens(*shape):
    return np.random.default_rng(shape).integers(500, size=shape)


def encoder(*tail):
    """Looks tokens up, and has two linear layers with a Relu between. The second has the output, unless a tail has."""
    lines = ["rows = Gather table ids", "product = MatMul rows w1", "linear = Add product b1"]
    lines += ["active = Relu linear", "bent = Tanh active"] if tail else []
    weights = {"table": floats(500, 64), "w1": floats(64, 96), "b1": floats(96), "w2": floats(96, 80)}
    return Model([*lines, *(tail or ["y = MatMul linear w2"])], {"ids": tokens(1, 6)}, weights)


def normalised_convolution():
    """The converter multiplies these weights by the normalisation's factors, and makes the subnormal ones zero."""
    weights = {"w": floats(64, 64, 3, 3), "scale": floats(64), "shift": floats(64, seed=1), "mean": floats(64, seed=2)}
    weights["w"][3, :5] = 1e-40
    weights["variance"] = floats(64, seed=3) + 1
    lines = ["sums = Conv x w", "y = BatchNormalization sums scale shift mean variance"]
    return Model(lines, {"x": floats(1, 64, 5, 5)}, weights)


def quantized_product():
    """MNN has these weights transposed and unsigned."""
    weights = {
        "w": np.random.default_rng(0).integers(-127, 128, (512, 384), np.int8),
        "step": np.array(0.01, np.float32),
    }
    lines = ["levels,scale,zero = DynamicQuantizeLinear x", "sums = MatMulInteger levels w zero", "wide = Cast sums"]
    return Model([*lines, "both = Mul scale step", "y = Mul wide both"], {"x": floats(4, 512)}, weights)


def in_parts(model):
    """Returns an encoder's two linear layers as resizable regions, and its Relu for a task's kernel."""
    x, y = (model.tensor(name).model_copy(update={"name": own}) for name, own in (("linear", "X"), ("active", "Y")))
    relu = Region("relu", RELU, (x,), (y,), in_model={"X": "linear", "Y": "active"})
    return model.region(0, 2), relu, model.region(5, 5)


def _node(output, _, operator, *inputs):
    attributes = {"Cast": {"to": TensorProto.FLOAT}, "Concat": {"axis": 0}, "Conv": {"kernel_shape": (3, 3)}}.get(
        operator, {}
    )
    return Node(operator=operator, inputs=inputs, outputs=tuple(output.split(",")), attributes=attributes)


def _declared(name, value):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), [None] * value.ndim)
