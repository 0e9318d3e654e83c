"""Task files that describe a graph of several nodes."""

import numpy as np
import onnx
import pytest

from mkb import Kernel, MkbError, load_task
from mkb.tasks.task import Tensor
from mkb.tasks.tolerance import Tolerance

BLOCK = """\
format: 2
nodes:
  - wide = Conv(x, w, kernel_shape=[3, 3], strides=[stride, stride], auto_pad="SAME_UPPER")
  - clipped = Clip(wide, omitted, top)
  - y = LeakyRelu(clipped, alpha=-0.5)
sizes: {stride: 1}
inputs:
  x: [1, channels, side, side]
  w: {shape: [channels * 2, channels, 3, 3], constant: true}
  top: {data: 6}
tasks:
  - id: mine
    sizes: {channels: 3, side: 8}
    other_shapes:
      - {side: 5, stride: 2, inputs: {x: {range: [0, 9]}}}
"""

INT4 = """\
nodes:
  - real = DequantizeLinear(w, scale, axis=0, block_size=2)
  - y = Mul(x, real)
inputs:
  x: [3, 3]
  w: {dtype: int4, data: [[-8, 7, 1], [-1, 0, 2], [3, -4, 5]]}
  scale: {shape: [3 / 2, 3], range: [1, 2], constant: true}
tasks: [id: mine]
"""

IN_PLACE = """\
nodes:
  - product = MatMul(x, w)
  - scaled = Mul(product, 1 / sqrt(width))
  - y = Reshape(scaled, [-1, width / 2 + 2])
outputs: [y, product]
inputs:
  x: [3, depth]
  w: {shape: [depth, width], weights: true, range: [-3, 3]}
tasks: [{id: mine, sizes: {depth: 100, width: 4}}]
"""

READS_INT4 = """
#include <mkb/kernel.hpp>
struct Scaled : mkb::Kernel {
  void run(const mkb::Op& op) override {
    if (op.input(1).dtype() != mkb::DType::Int4) return;
    for (int i = 0; i < 9; ++i) {
      const int level = int8_t(op.input(1).data<uint8_t>()[i / 2] << (i % 2 ? 0 : 4)) >> 4;
      const float scale = op.input(2).data<float>()[i / 6 * 3 + i % 3];
      op.output(0).data<float>()[i] = op.input(0).data<float>()[i] * level * scale;
    }
  }
};
MKB_KERNEL(Scaled)
"""


def loaded(folder, text):
    (folder / "mine.yaml").write_text(text)
    return load_task(folder / "mine.yaml")


def test_sizes_reach_shapes_and_attributes(tmp_path):
    task = loaded(tmp_path, BLOCK)
    (other,) = task.other_cases

    assert (task.operator, task.opset, task.case.tolerance) == ("Conv+Clip+LeakyRelu", 20, Tolerance())
    assert [case.results[0].shape for case in (task.case, other)] == [(1, 6, 8, 8), (1, 6, 3, 3)]
    assert list(map(str, other.nodes)) == [
        "wide = Conv(x, w, auto_pad='SAME_UPPER', kernel_shape=[3, 3], strides=[2, 2])",
        "clipped = Clip(wide, omitted, top)",
        "y = LeakyRelu(clipped, alpha=-0.5)",
    ]
    assert other.variables[0].ordinary.high == 9


def test_constants_are_written_in_place_weights_are_scaled_and_outputs_are_listed(tmp_path):
    case = loaded(tmp_path, IN_PLACE).case
    weights, scale, shape = (tensor.unpack(tensor.data) for tensor in case.inputs[1:])

    assert [tensor.dtype for tensor in case.inputs[2:]] == ["float32", "int64"]
    assert (scale.tolist(), shape.tolist()) == (0.5, [-1, 4])
    assert 0.29 < np.abs(weights).max() <= 0.3
    assert [tensor.name for tensor in case.results] == ["y", "product"]


def test_a_kernel_sees_int4_as_onnx_packs_it(tmp_path, evaluator):
    task = loaded(tmp_path, INT4)
    model = onnx.load_from_string(task.onnx)
    onnx.checker.check_model(model, full_check=True)

    assert task.opset == model.opset_import[0].version == 21
    assert task.case.inputs[1].data == bytes([0x78, 0xF1, 0x20, 0xC3, 0x05])
    assert evaluator.evaluate(task, Kernel.from_source(READS_INT4)).status == "correct"


@pytest.mark.parametrize("size", [0, 1, 15, 16])
def test_int4_survives_packing(size):
    tensor, values = Tensor(name="w", dtype="int4", shape=(size,)), np.arange(size, dtype=np.int8) - 8
    assert len(tensor.pack(values)) == tensor.byte_count
    assert tensor.unpack(tensor.pack(values)).tolist() == values.tolist()


@pytest.mark.parametrize(
    ("text", "right", "wrong", "message"),
    [
        (BLOCK, "y = LeakyRelu", "y LeakyRelu", ":5: this is not a node; write one like"),
        (BLOCK, "y = LeakyRelu", "y = LeakyRelo", ":5: ONNX opset 20 has no operator 'LeakyRelo'.*LeakyRelu"),
        (BLOCK, "alpha=", "alfa=", ":5: LeakyRelu has no attribute 'alfa'"),
        (BLOCK, "(clipped,", "(cliped,", ":5: no input or earlier node gives 'cliped'.*clipped"),
        (BLOCK, "(clipped,", "(clipped, x,", ":5: LeakyRelu's inputs are at most 1, not 2"),
        (BLOCK, "omitted, top", "Abs(x), top", r":4: 'Abs\(x\)' is not a tensor's name"),
        (BLOCK, "clipped = ", "wide = ", ":4: two tensors have the name wide"),
        (BLOCK, ", omitted, top", "", ":10: no node reads 'top'"),
        (BLOCK, '"SAME_UPPER"', "SAME_UPPER", ":3: there is no size 'SAME_UPPER'.*put text in quotes"),
        (BLOCK, "channels * 2", "chanels * 2", ":9: there is no size 'chanels'.*channels"),
        (BLOCK, "channels * 2", "channels / 0", ":9: cannot work out 'channels / 0'"),
        (BLOCK, "channels * 2", "channels ** 9", r":9: cannot work out 'channels \*\* 9'"),
        (BLOCK, "channels * 2", "2 *", r":9: '2 \*' is not a length"),
        (BLOCK, "side: 8", "side: 99999", ":8: the inputs take"),
        (BLOCK, "side: 8", "side: 2.5", ":13: side: a task's shapes are fixed"),
        (BLOCK, "{side: 5,", "{sides: 5,", ":15: the task has no size 'sides'.*side"),
        (BLOCK, "2, channels, 3", "2, 7, 3", ":12: .*[Cc]hannels"),
        (BLOCK, "format: 2", "format: 1", ":1: this release reads format 1, with `operator`, and format 2"),
        (BLOCK, "constant: true", "dtype: int32, weights: true", ":9: `weights` are int8 or int4"),
        (BLOCK, "constant: true", "dtype: int8, weights: true", ":9: `weights` are for DequantizeLinear"),
        (BLOCK, "constant: true", "calibrated: all", ":9: `calibrated` is for a QuantizeLinear's scale"),
        (BLOCK, "constant: true", "product_of: [top, x]", ":9: 'x' is not a constant"),
        (IN_PLACE, "MatMul(x, w)", "MatMul(w, x)", ":8: float `weights` are the second input"),
        (IN_PLACE, "sqrt(width)", "sqrt(-width)", r":3: cannot work out 'sqrt\(-width\)'"),
        (IN_PLACE, "[y, product]", "[y, prodcut]", ":5: no node gives 'prodcut'.*product"),
        (IN_PLACE, "[y, product]", "[product]", ":5: no node reads 'y'"),
        (IN_PLACE, "  x: [3, depth]", "  x: [3, depth]\n  y_1: [2]", ":4: two tensors have the name y_1"),
        (IN_PLACE, "[3, depth]", "[1.5, depth]", ":7: '1.5' is not a length"),
        (INT4, "[[-8,", "[[-9,", ":6: the data of w must be int4 values"),
        (INT4, "data: [[-8, 7, 1], [-1, 0, 2], [3, -4, 5]]", "shape: [3, 3]", "'w' is int4, which only a constant"),
    ],
    ids=lambda value: "" if value in (BLOCK, IN_PLACE, INT4) else value[:20],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, right, wrong, message):
    assert right in text
    with pytest.raises(MkbError, match=message):
        loaded(tmp_path, text.replace(right, wrong, 1))
