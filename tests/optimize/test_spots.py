import numpy as np
import pytest

from mkb.engines.mnn.model_file import read_outline
from mkb.graphs.feeds import Given
from mkb.graphs.flattening import Linear
from mkb.optimize.spots import Wanted, survey
from mkb.pipeline.models import ModelJob
from mkb.pipeline.user_model import load_model
from tests.optimize.models import HOST, in_mnn, node, residual, save, small_convnet


@pytest.fixture
def spots(evaluator):
    """MNN's own operators, each with the same time, so that every spot is hot whatever the machine does."""

    def of(path, most=10, blocks=False, **shapes):
        model = load_model(path, Given(shapes), HOST)
        model_job = ModelJob(stock=in_mnn(model), sample=model.sample, seconds=0, profile=True)
        times = [time.model_copy(update={"us": 1}) for time in evaluator.time_model(model_job).stock.operators]
        found = survey(model, read_outline(model_job.stock), times, Wanted(most, blocks))
        profile, hot = found.profile, found.hot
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
    assert [(site.in_model["X"], site.in_model["Y"]) for site in inner.sites] == [
        ("relu1", "conv2"),
        ("relu2", "conv3"),
    ]
    assert not np.array_equal(*(site.constants["W"] for site in inner.sites))
    assert by_nodes["conv1",].spot.copying_us, "MNN packs the image for its first convolution"


def test_a_linear_layer_becomes_a_gemm_of_its_rows(spots, phases_file):
    _, hot = spots(phases_file, frames=(50,))

    linear = next(each for each in hot if each.spot.operators == "MatMul+Add")
    assert (linear.task.operator, linear.task.case.shapes()) == ("Gemm", "A[50, 32], B[32, 32], C[32]")
    assert [site.linear for site in linear.sites] == [
        Linear("x", "product1", "linear1", 3),
        Linear("phase1", "product2", "linear2", 3),
    ]


def test_the_nodes_that_a_residual_connection_spans_are_a_task_but_no_line_of_the_profile(spots, tmp_path):
    profile, (block, *_) = spots(residual(tmp_path / "net.onnx"), blocks=True, frames=(8,))

    assert (block.task.operator, block.spot.nodes) == ("Atan+Reshape+Mul+Add", ("y1", "y2"))
    assert block.sites[1].steps == {"angle2", "same2", "scaled2", "y2"}
    assert block.spot not in profile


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


def test_one_step_of_an_lstm_gets_its_own_time(spots, tmp_path):
    step = node("LSTM", "x w r", "", hidden_size=8)
    step.output.extend(["h", "c"])
    nodes = [step, node("Squeeze", "h axes", "a"), node("Squeeze", "c axes", "b"), node("Concat", "a b", "y", axis=0)]
    step.input.extend(["", "", "h0", "c0"])
    weights = {"w": (1, 32, 8), "r": (1, 32, 8), "axes": np.array([0])}

    profile, _ = spots(save(tmp_path / "net.onnx", nodes, {name: [1, 1, 8] for name in ("x", "h0", "c0")}, weights))

    assert profile[0].operators == "LSTM"
