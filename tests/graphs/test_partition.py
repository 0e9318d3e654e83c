"""Splitting a model into parts for a kernel that knows some operators."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from mkb.graphs.flattening import Linear, with_rows_flattened
from mkb.graphs.lowering import lower
from mkb.graphs.partition import Partition
from mkb.tasks.cases import make_model
from mkb.tasks.reference import Session
from mkb.tasks.task import Constant
from tests.graphs.models import encoder, model_of, noise

KNOWN = {schema.name for schema in onnx.defs.get_all_schemas()} - {"Sin"}


def lowered(text, inputs=None, **options):
    return lower(model_of(text, **options).SerializeToString(), inputs or {"x": noise(2, 3)})


def edges(part):
    return [each.name for each in part.inputs if not isinstance(each, Constant)], [each.name for each in part.outputs]


def run(part, inputs):
    """The part's outputs in ONNX Runtime, as a model of the tasks' opset."""
    nodes = [helper.make_node(each.operator, each.inputs, each.outputs, **each.attributes) for each in part.nodes]
    constants = [each for each in part.inputs if isinstance(each, Constant)]
    model = make_model(
        nodes,
        [helper.make_tensor_value_info(each.name, each.element.onnx_type, None) for each in part.inputs[: len(inputs)]],
        [helper.make_empty_tensor_value_info(each.name) for each in part.outputs],
        [numpy_helper.from_array(each.unpack(each.data).astype(each.dtype), each.name) for each in constants],
    )
    return Session(model.SerializeToString()).run(inputs)


def tokens(*shape):
    return {"ids": np.arange(np.prod(shape)).reshape(shape), "mask": np.ones(shape, np.int64)}


def test_an_old_export_is_one_part_that_is_right_at_other_shapes(tmp_path):
    model = encoder(tmp_path).read_bytes()

    (part,) = Partition(lower(model, tokens(1, 5)), KNOWN).parts()

    assert "Constant" not in {node.operator for node in part.nodes}
    np.testing.assert_allclose(run(part, tokens(2, 7)), Session(model).run(tokens(2, 7)), atol=1e-6)


def test_an_old_softmax_over_several_axes_and_a_filled_tensor_keep_their_meaning_at_other_shapes():
    text = """g (float[n, 2, 3] x) => (float[n, 2, 3] y) {
        shape = Shape(x)
        twos = ConstantOfShape<value = float[1] {2}>(shape)
        odds = Softmax<axis = 1>(x)
        y = Mul(odds, twos)
    }"""

    (part,) = Partition(lowered(text, {"x": noise(1, 2, 3)}, opset=11), KNOWN).parts()

    (y,) = run(part, {"x": noise(4, 2, 3)})
    np.testing.assert_allclose(y.sum(axis=(1, 2)), [2] * 4, rtol=1e-6)


def test_a_path_through_an_unknown_node_never_comes_back_into_its_part():
    text = "g (float[2, 3] x) => (float[2, 3] y) { a = Neg(x) b = Sin(a) c = Abs(a) y = Add(b, c) }"

    partition = Partition(lowered(text), KNOWN)

    assert [edges(part) for part in partition.parts()] == [(["x"], ["a", "c"]), (["b", "c"], ["y"])]
    assert partition.left == {"b": "the library's graph kernel has no Sin"}


def test_each_part_has_its_own_copy_of_the_shape_arithmetic():
    text = """g (float[2, 3] x) => (float[2, 3] y) {
        a = Neg(x) shape = Shape(a) b = Reshape(a, shape) c = Sin(b) y = Reshape(c, shape)
    }"""

    first, second = Partition(lowered(text), KNOWN).parts()

    assert (edges(first), edges(second)) == ((["x"], ["a", "b"]), (["a", "c"], ["y"]))
    assert second.origins == ("shape", "y")


def test_a_shape_that_depends_on_the_data_is_left_out_and_what_follows_it_is_not():
    text = "g (float[2, 3] x, int64[2] size) => (float[?, ?] y) { a = Neg(x) b = Reshape(a, size) y = Abs(b) }"

    partition = Partition(lowered(text, {"x": noise(2, 3), "size": np.array([3, 2])}), KNOWN)

    assert [part.steps for part in partition.parts()] == [{"a"}, {"y"}]
    assert "depends on the data" in partition.left["b"]


def test_a_group_that_another_kernel_has_taken_waits_as_a_whole():
    text = """g (float[2, 3] x) => (float[2, 3] y, float[2, 3] z) {
        early = Neg(x) y = Abs(early) other = Exp(x) z = Add(early, other)
    }"""

    parts = Partition(lowered(text), KNOWN).parts(taken=[{"early", "z"}])

    assert [part.steps for part in parts] == [{"other"}, {"y"}]


def test_constants_are_folded_but_quantized_weights_stay_as_they_are():
    text = """g (float[2, 3] x) => (float[2, 3] y) {
        wave = Sin(phase) weights = DequantizeLinear(levels, wave) y = Mul(x, weights)
    }"""

    graph = lowered(text, phase=np.array(1, np.float32), levels=np.ones(3, np.int8))

    (part,) = Partition(graph, KNOWN).parts()
    assert [node.operator for node in part.nodes] == ["DequantizeLinear", "Mul"]
    assert graph.tensors["wave"].unpack(graph.tensors["wave"].data) == pytest.approx(np.sin(1))


def test_nodes_on_types_that_no_kernel_has_are_left_out():
    text = """g (float[2, 3] x) => (float[2, 3] y) {
        wide = Cast<to = 11>(x) list = SequenceConstruct(wide) back = ConcatFromSequence<axis = 0>(list)
        narrow = Cast<to = 1>(back) y = Neg(narrow)
    }"""

    assert [part.steps for part in Partition(lowered(text), KNOWN).parts()] == [{"y"}]


def test_a_flattened_linear_layer_gives_the_same_outputs_at_any_shape():
    text = "g (float[a, b, 3] x) => (float[a, b, 4] y) { product = MatMul(x, w) y = Add(bias, product) }"
    model, x = model_of(text, w=noise(3, 4), bias=noise(4)).SerializeToString(), {"x": noise(2, 5, 3)}
    layer = Linear("x", "product", "y", 3)

    flat = with_rows_flattened(model, [layer])

    assert [lower(flat, x).tensors[name].shape for name in layer.names.values()] == [(10, 3), (10, 4)]
    np.testing.assert_allclose(Session(flat).run(x), Session(model).run(x), atol=1e-6)
