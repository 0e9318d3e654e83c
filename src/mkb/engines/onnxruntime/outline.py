"""The operators that ONNX Runtime makes of a model, which tell what it has fused."""

from functools import partial

import onnx

from mkb.engines.engine import Op, Outline
from mkb.graphs.isolation import isolated, make_room_for
from mkb.system.home import scratch

_SECONDS = 600


def outline_of(model: bytes) -> Outline:
    with scratch() as folder:
        return isolated(partial(_outline, model, str(folder / "optimized.onnx")), _SECONDS)


def _outline(model: bytes, path: str) -> Outline:
    import onnxruntime

    make_room_for(len(model))
    options = onnxruntime.SessionOptions()
    # The last level changes layouts, and with them the tensors' names.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath, options.intra_op_num_threads, options.log_severity_level = path, 1, 4
    onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    nodes = onnx.load(path).graph.node
    return Outline(tuple(Op(node.output[0], tuple(node.input), tuple(node.output)) for node in nodes), inputs=())
