from mkb import load_task
from mkb.compiler.runtime import build_sandbox
from mkb.compiler.toolchain import find_toolchain
from mkb.engines.mnn.convert import convert, dump_json
from mkb.engines.mnn.nodes import mnn_nodes
from mkb.graphs.summary import onnx_nodes
from tests.support import relu_kernel


def task_of(tmp_path, operator, inputs):
    (tmp_path / "task.yaml").write_text(f"operator: {operator}\ntasks: [{{id: t, inputs: {inputs}}}]")
    return load_task(tmp_path / "task.yaml")


def test_a_kernel_can_be_correct_where_mnn_cannot_convert(evaluator, tmp_path):
    kernel = relu_kernel("for (int64_t i = 0; i < n; ++i) y[i] = x[i] * std::tanh(std::log1p(std::exp(x[i])));")

    result = evaluator.evaluate(task_of(tmp_path, "Mish", "{X: [64]}"), kernel)

    assert (result.status, result.speedup, result.baseline_us) == ("correct", None, None)
    assert result.kernel_us
    assert result.baseline_problem == "MNN cannot convert this task: These Op Not Support: ONNX::Mish Converted Failed!"


def test_mnn_is_verified_like_a_kernel(evaluator, tmp_path):
    # MNN computes the tanh form of GELU, which is off by more than the tolerance.
    kernel = relu_kernel("for (int64_t i = 0; i < n; ++i) y[i] = x[i] * (1 + std::erf(x[i] / std::sqrt(2.f))) / 2;")

    result = evaluator.evaluate(task_of(tmp_path, "Gelu", "{X: {shape: [4096], range: [-4, 0]}}"), kernel)

    assert (result.status, result.speedup) == ("correct", None)
    assert "does not match ONNX Runtime" in result.baseline_problem


def test_an_onnx_node_and_its_mnn_operators_read_alike():
    task, sandbox = load_task("conv_depthwise_3x3"), build_sandbox(find_toolchain())

    converted = {node.type: node for node in mnn_nodes(dump_json(convert(task, sandbox).model, sandbox))}

    assert str(onnx_nodes(task.onnx)[0]) == "Y = Conv(X, W, B) {group=144, kernel_shape=[3, 3], pads=[1, 1, 1, 1]}"
    attributes = converted["ConvolutionDepthwise"].attributes
    assert (attributes["group"], attributes["kernelX"], attributes["weight"]) == ("144", "3", "<1296 values>")
    assert "ConvertTensor" in converted
