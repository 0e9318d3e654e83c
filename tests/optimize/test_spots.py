import numpy as np
import pytest

from mkb.engines.mnn.model_file import read_outline
from mkb.graphs.feeds import Given
from mkb.optimize.spots import onnx_spots
from mkb.pipeline.models import ModelJob
from mkb.pipeline.user_model import load_model
from tests.optimize.models import HOST, in_mnn, node, save, small_convnet


@pytest.fixture
def spots(evaluator):
    """MNN's own operators, each with the same time, so that every spot is hot whatever the machine does."""

    def of(path, most=10, **shapes):
        model = load_model(path, Given(shapes), HOST)
        model_job = ModelJob(stock=in_mnn(model), sample=model.sample, seconds=0, profile=True)
        times = [time.model_copy(update={"us": 1}) for time in evaluator.time_model(model_job).stock.operators]
        profile, hot = onnx_spots(model, read_outline(model_job.stock), times, most)
        assert sum(spot.us for spot in profile) == len(times)
        assert all(spot.nodes for spot in profile), "some of MNN's time was traced to no node"
        return profile, hot

    return of


def test_layers_that_are_alike_are_one_spot_and_a_fused_activation_is_left_to_mnn(spots, tmp_path):
    profile, hot = spots(small_convnet(tmp_path / "net.onnx"))

    by_nodes = {each.spot.nodes: each for each in hot}
    assert by_nodes.keys() == {("conv1",), ("conv2", "conv3"), ("y",)} == {spot.nodes for spot in profile}
    inner = by_nodes["conv2", "conv3"]
    assert (inner.spot.operators, inner.spot.shapes, inner.task.operator) == (
        "Conv+Relu",
        "1x16x32x32, 16x16x3x3",
        "Conv",
    )
    assert [(site.tensors["X"], site.tensors["W"], site.tensors["Y"]) for site in inner.sites] == [
        ("relu1", "w2", "conv2"),
        ("relu2", "w3", "conv3"),
    ]
    assert by_nodes["conv1",].spot.copying_us, "MNN packs the image for its first convolution"


def test_a_linear_layer_becomes_a_gemm_of_its_rows(spots, phases_file):
    _, hot = spots(phases_file, frames=(50,))

    linear = next(each for each in hot if each.spot.operators == "MatMul+Add")
    assert (linear.task.operator, linear.task.case.shapes()) == ("Gemm", "A[50, 32], B[32, 32], C[32]")
    assert [site.shapes for site in linear.sites] == [
        {"x": (1, 50, 32), "linear1": (1, 50, 32)},
        {"phase1": (1, 50, 32), "linear2": (1, 50, 32)},
    ]


def test_nodes_that_mnn_fuses_are_one_task(spots, tmp_path):
    nodes = [
        node("Div", "x root", "scaled"),
        node("Erf", "scaled", "erf"),
        node("Add", "erf one", "shifted"),
        node("Mul", "x shifted", "product"),
        node("Mul", "product half", "y"),
    ]
    numbers = {name: np.array(value, np.float32) for name, value in {"root": 2**0.5, "one": 1, "half": 0.5}.items()}

    _, (gelu,) = spots(save(tmp_path / "gelu.onnx", nodes, {"x": [4, 64]}, numbers))

    assert (gelu.spot.operators, len(gelu.task.case.nodes)) == ("Div+Erf+Add+Mul+Mul", 5)


def test_only_as_many_spots_as_were_asked_for_get_a_task(spots, tmp_path):
    profile, hot = spots(small_convnet(tmp_path / "net.onnx"), most=1)

    assert (len(profile), [each.spot for each in hot]) == (3, profile[:1])
