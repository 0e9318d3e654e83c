"""A kernel that asks for packed channels."""

from pathlib import Path

import pytest

from mkb import Kernel, load_task
from mkb.engines.engine import Conversion
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Options
from mkb.pipeline.running import DeviceStage
from mkb.tasks.channels import packable

HERE = Path(__file__).parent
SOURCE = (HERE / "layouts.cpp").read_text()


def verdicts(source):
    """Returns a function that gives the kernel's verdict at a number of channels."""
    task, stage = load_task(HERE / "layouts.yaml"), DeviceStage()
    built = BuildStage().build(task, Kernel.from_source(source), stage.device, Options())
    built = built.model_copy(update={"conversion": Conversion()})  # The engine's model has only the first shape.
    cases = {case.inputs[0].shape[1]: case for case in (task.case, *task.other_cases)}
    return lambda channels: stage.evaluate(
        task.model_copy(update={"case": cases[channels], "other_cases": ()}), built, 1, budget_ns=0
    )


@pytest.fixture(scope="module")
def verdict(home):
    return verdicts(SOURCE)


def test_a_kernel_gets_each_layout_that_it_asks_for(verdict):
    assert [verdict(channels).status for channels in (20, 21, 34, 3)] == ["correct"] * 4


def test_a_host_with_only_row_major_tensors_converts_around_the_kernel(home):
    verdict = verdicts(SOURCE.replace("MKB_KERNEL(Sum)", "MKB_KERNEL(Converted)"))

    assert [verdict(channels).status for channels in (20, 21, 34, 3)] == ["correct"] * 4


def test_a_kernel_cannot_have_the_supervisor_transpose_for_it(verdict):
    result = verdict(98)

    assert result.status == "rejected"
    assert "asked for a layout that input 2 cannot have" in result.message


def test_a_write_just_past_a_packed_output_is_caught(verdict):
    assert "wrote out of bounds, to element 3000 of output 0, which has 3000" in verdict(99).message


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        (["r = Relu(x)", "y = Add(r, x)"], []),
        (["p = GlobalAveragePool(x)", "y = Relu(p)"], ["x", "y"]),
        (["p = GlobalAveragePool(x)", "y = Flatten(p)"], ["x"]),
        (["t = Transpose(x, perm=[0, 3, 1, 2])", "y = GlobalAveragePool(t)"], ["y"]),
        (["a, b = Split(x, axis=1, num_outputs=2)", "p = GlobalMaxPool(a)", "y = Mul(b, p)"], ["x", "y"]),
        (["r = Resize(x, omitted, last_two)", "y = Relu(r)"], ["x", "y"]),
        (["r = Resize(x, omitted, middle_two)", "y = Relu(r)"], []),
    ],
)
def test_only_tensors_whose_second_axis_is_channels_may_be_packed(nodes, expected, tmp_path):
    scales = {"last_two": [1.0, 1.0, 2.0, 2.0], "middle_two": [1.0, 2.0, 2.0, 1.0]}
    inputs = {"x": [1, 4, 3, 3]} | {name: {"data": data} for name, data in scales.items() if name in nodes[0]}
    (tmp_path / "t.yaml").write_text(f"format: 2\nnodes: {nodes}\ninputs: {inputs}\ntasks: [id: t]")

    assert packable(load_task(tmp_path / "t.yaml").case) == expected
