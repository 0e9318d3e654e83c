"""Small models, as a framework would export them."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from mkb.compiler.runtime import host_sandbox
from mkb.engines.registry import host_of
from mkb.system.sandbox import ALL_GUARDS

HOST = host_of("mnn")


def save(path, nodes, inputs, weights=None, opset=13):
    """`inputs` maps names to shapes, and `weights` to shapes or arrays. The output is that of the last node."""
    random = np.random.default_rng(0)
    arrays = {
        name: value if isinstance(value, np.ndarray) else random.uniform(-0.3, 0.3, value).astype(np.float32)
        for name, value in (weights or {}).items()
    }
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in arrays.items()],
    )
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", opset)]), path)
    return path


def node(operator, inputs, output, **attributes):
    return helper.make_node(operator, inputs.split(), [output], **attributes)


def phases(path):
    """Two linear layers, each before an Atan.

    MNN computes Atan one element at a time. That is nearly all of its time here, and the library's kernel is many
    times as fast, so no noise can change which spot is hottest or whether it gains.
    """
    nodes = [
        node("MatMul", "x w1", "product1"),
        node("Add", "b1 product1", "linear1"),
        node("Atan", "linear1", "phase1"),
        node("MatMul", "phase1 w2", "product2"),
        node("Add", "product2 b2", "linear2"),
        node("Atan", "linear2", "y"),
    ]
    weights = {"w1": (32, 32), "b1": (32,), "w2": (32, 32), "b2": (32,)}
    return save(path, nodes, {"x": [1, "frames", 32]}, weights)


def small_convnet(path):
    nodes = [
        node("Conv", "image w1", "conv1", pads=[1] * 4, kernel_shape=[3, 3]),
        node("Relu", "conv1", "relu1"),
        node("Conv", "relu1 w2", "conv2", pads=[1] * 4, kernel_shape=[3, 3]),
        node("Relu", "conv2", "relu2"),
        node("Conv", "relu2 w3", "conv3", pads=[1] * 4, kernel_shape=[3, 3]),
        node("Relu", "conv3", "relu3"),
        node("GlobalAveragePool", "relu3", "y"),
    ]
    weights = {"w1": (16, 3, 3, 3), "w2": (16, 16, 3, 3), "w3": (16, 16, 3, 3)}
    return save(path, nodes, {"image": [1, 3, 32, 32]}, weights)


def residual(path):
    """Two like blocks, in each of which a Reshape takes its shape from the model's input."""
    nodes = [node("Shape", "x", "shape"), node("Neg", "x", "y0")]
    for at in (1, 2):
        nodes += [
            node("Atan", f"y{at - 1}", f"angle{at}"),
            node("Reshape", f"angle{at} shape", f"same{at}"),
            node("Mul", f"same{at} w{at}", f"scaled{at}"),
            node("Add", f"y{at - 1} scaled{at}", f"y{at}"),
        ]
    return save(path, nodes, {"x": ["frames", 32]}, {"w1": (32,), "w2": (32,)})


def in_mnn(model):
    return HOST.convert_model(model.content, host_sandbox(ALL_GUARDS)).model


def check_app(app, phases_file, frames, *, within, kernels_run, **settings):
    """Runs the tuned `phases` in an app, through both of MNN's interfaces, at its own shape and at others."""
    shapes = [(1, frames, 32), (1, 7, 32), (3, 5, 32), (1, frames, 32)]
    inputs = [np.random.default_rng(1).normal(0, 2, shape).astype(np.float32) for shape in shapes]
    reference = ReferenceEvaluator(str(phases_file))
    for api in ({"RELEASE_MODEL": "1"}, {"MODULE": "1"}):
        for x, got in zip(inputs, app.run("model.mnn", *inputs, **api, **settings), strict=True):
            np.testing.assert_allclose(got, reference.run(None, {"x": x})[0].ravel(), atol=within)
        # Both regions take only the shape that they were verified at.
        assert app.status()[:2] == ((4, 4) if kernels_run else (0, 8))
