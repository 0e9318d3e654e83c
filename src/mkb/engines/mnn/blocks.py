"""Converts a task of several nodes for MNN at its fastest, with fallbacks for where that is not exact enough.

MNN's converter fuses activations, norms and GELU by default. Its `--transformerFuse` is left off: it assumes the graphs
of MNN's own exporter without checking, and the Attention that it makes is slower than the operators that it replaces.
"""

from collections.abc import Iterator, Sequence

from mkb.engines.engine import Conversion
from mkb.engines.mnn.convert import convert_with
from mkb.engines.mnn.edges import without_edges
from mkb.system.sandbox import Sandbox
from mkb.tasks.task import Case, Task

# Lets the model take and give its images packed, as inside a network, even where a residual reads the input too.
_AS_IN_A_NETWORK = "--keepInputFormat=0"
# The baseline's worker reads the level from the model's code. 3 allows Winograd's large tiles, whose error is many
# times the tolerance, 1 only tiles of 2 x 2, and 0 none.
_WINOGRAD_CODES = ("mkb-winograd-3", "mkb-winograd-1", "mkb-winograd-0")


def convert_block(task: Task, sandbox: Sandbox) -> Conversion:
    first, *fallbacks = (each for model, options in _spellings(task) for each in _levels(task, model, options, sandbox))
    return first.model_copy(update={"fallbacks": tuple(each for each in fallbacks if each.model and first.model)})


def _spellings(task: Task) -> Iterator[tuple[bytes, Sequence[str]]]:
    """Yields ONNX models with the converter's options: with GELU's tanh form, and then, if that differs, with erf."""
    from mkb.engines.mnn.respelling import FOR_EXACT_GELU, FOR_SPEED, respelled
    from mkb.engines.mnn.rewrite import for_converter

    model = respelled(task.onnx, FOR_SPEED)
    yield for_converter(model), ()
    exact = respelled(model, FOR_EXACT_GELU)
    if exact != model or any(node.operator == "Erf" for node in task.case.nodes):
        yield for_converter(exact), ("--useGeluApproximation=0",)


def _levels(task: Task, model: bytes, options: Sequence[str], sandbox: Sandbox) -> Iterator[Conversion]:
    """Yields the model at each level of Winograd's convolution that can make a difference."""
    fastest, *slower = _WINOGRAD_CODES
    converted = convert_with(model, [_AS_IN_A_NETWORK, "--bizCode", fastest, *options], sandbox)
    yield (conversion := without_edges(converted, task, sandbox))
    if conversion.model and _may_use_winograd(task.case):
        for code in slower:
            yield conversion.model_copy(update={"model": conversion.model.replace(fastest.encode(), code.encode())})


def _may_use_winograd(case: Case) -> bool:
    """Returns whether some convolution has a square window, no stride or dilation, and more than one channel."""
    shapes = {tensor.name: tensor.shape for tensor in case.inputs if tensor}
    for node in case.nodes:
        steps = (node.attributes.get(name, (1, 1)) for name in ("strides", "dilations"))
        if node.operator == "Conv" and all(step == (1, 1) for step in steps):
            match shapes.get(node.inputs[1]):
                case (_, channels, height, width) if height == width > 1 and channels > 1:
                    return True
    return False
