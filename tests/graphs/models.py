"""Small models in ONNX's text syntax, and what the tests do with them."""

import numpy as np
import onnx
from onnx import numpy_helper

from mkb import MkbError
from mkb.graphs.feeds import Given
from mkb.graphs.files import import_model
from mkb.graphs.isolation import contained
from mkb.tasks.reference import Reference


def model_of(text, *, opset=20, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}, "my": 1]> {text}')
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


def saved(folder, text, **options):
    onnx.save(model_of(text, **options), folder / "net.onnx")
    return folder / "net.onnx"


def imported(path, shapes=None, **samples):
    return import_model(path, Given(shapes or {}, samples))


def by_operator(result):
    return {found.task.operator: found for found in result.found}


def answer(task, *arrays):
    names = dict.fromkeys(variable.name for variable in task.case.variables)
    return Reference(task.onnx, task.case.variables).outputs(dict(zip(names, arrays, strict=True)))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def encoder(folder):
    """Embeddings, masked attention and two like layers, with shape arithmetic as PyTorch exports it at opset 11."""
    text = """
    encoder (int64[batch, length] ids, int64[batch, length] mask) => (float[batch, length, 16] y) {
        embedded = Gather(table, ids)
        first = MatMul(embedded, w1)
        second = MatMul(first, w2)
        shape = Shape(second)
        leading = Constant<value = int64[2] {0, 1}>()
        outer = Gather(shape, leading)
        heads = Constant<value = int64[2] {2, 8}>()
        split_shape = Concat<axis = 0>(outer, heads)
        split = Reshape(second, split_shape)
        q = Transpose<perm = [0, 2, 1, 3]>(split)
        k = Transpose<perm = [0, 2, 3, 1]>(split)
        scores = MatMul(q, k)
        wide = Unsqueeze<axes = [1, 2]>(mask)
        keep = Cast<to = 1>(wide)
        one = Constant<value = float {1}>()
        drop = Sub(one, keep)
        least = Constant<value = float {-3.4028234e38}>()
        penalty = Mul(drop, least)
        masked = Add(scores, penalty)
        weights = Softmax<axis = 3>(masked)
        mixed = MatMul(weights, q)
        merged = Reshape(mixed, shape)
        y = Erf(merged)
    }"""
    return saved(
        folder, text, opset=11, table=noise(50, 16), w1=noise(16, 16, seed=1) / 4, w2=noise(16, 16, seed=2) / 4
    )


def attempts(*steps):
    """Each step's result or error code. Work for a child process has to be in a module that it can import."""
    outcomes = []
    for step in steps:
        try:
            outcomes.append(contained(step))
        except MkbError as error:
            outcomes.append(error.code)
    return outcomes
