"""The facts that a model needs to write a task's operator for MNN. The templates in prompts/mnn put them in words."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from mkb.compiler.device import Device
from mkb.compiler.runtime import build_sandbox
from mkb.compiler.toolchain import find_toolchain
from mkb.engines.mnn import wheel
from mkb.engines.mnn.edges import pack_on
from mkb.engines.mnn.headers import framework_headers
from mkb.engines.mnn.operands import Operands, operands_of
from mkb.engines.mnn.placement import Placement, place
from mkb.engines.mnn.schema import stock_schema
from mkb.kernels.kernel import Kernel
from mkb.solvers.mnn_form.framework import HeaderSelection, stock_framework
from mkb.system.sandbox import Sandbox
from mkb.tasks.precision import Precision
from mkb.tasks.task import Task

EXAMPLES = Path(wheel.__file__).with_name("examples")

# Quantised and sparse weights, which no task has, and attributes that no task's ONNX node has.
_UNUSED_TABLES = ("IDSTQuan", "QuantizedFloatParam", "SparseCommon", "NamedAttrList")
# MNN runs these by a geometry computer too, but from arithmetic operators that only its hidden functions can add.
_COMPUTING = """BatchMatMul CastLike Col2Im CosineSimilarity CumProd CumSum ELU LRN LSTM Normalize Pooling3D RNN
    ScatterElements ScatterNd Selu Sigmoid TanH Threshold"""
# A transform and a geometry computer cannot do arithmetic, so each is shown with an example of a kind that can.
_EXAMPLES = {"geometric": ("geometric", "atomic"), "composite": ("composite", "custom")}


@dataclass(frozen=True)
class OperatorFacts:
    placement: Placement
    operands: Operands
    pack: int
    parameters: str | None  # The accessors of `operands.table`.
    headers: str
    # The functions that `headers` does not show. Only users' own prompts list them.
    exported: list[str]
    hidden: list[str]
    examples: dict[str, Kernel]  # By kind, the task's own first.


def check_ready() -> None:
    """Checks that this machine has all that the facts are gathered from. Raises MkbError, with the cure, if not."""
    framework_headers()
    stock_schema()
    wheel.check_installed()
    _sandbox()


def facts_about(task: Task, device: Device) -> OperatorFacts:
    framework, sandbox = stock_framework(device.platform), _sandbox()
    placement = place(task, sandbox)
    operands = operands_of(task, placement, sandbox)
    if placement.kind == "geometric" and not _only_copies(placement.replaces, operands):
        placement = placement.model_copy(update={"kind": "atomic"})
    selection = selection_for(
        "custom" if placement.custom and placement.kind == "atomic" else placement.kind, task.category
    )
    examples = _EXAMPLES.get(placement.kind, ("custom" if placement.custom else "atomic",))
    return OperatorFacts(
        placement,
        operands,
        pack=pack_on(device, device.precision),
        parameters=_parameters(operands),
        headers=framework.outline(selection),
        exported=framework.symbols(selection, hidden=False),
        hidden=framework.symbols(selection, hidden=True),
        examples={kind: example_of(kind, device.precision) for kind in examples},
    )


def example_of(kind: str, precision: Precision) -> Kernel:
    """Returns a kind's example. Of the kinds, only an Execution reads elements, and so differs at fp16."""
    example = Kernel.load(EXAMPLES / kind)
    if precision == "fp32" or kind not in ("atomic", "custom"):
        return example
    return Kernel(files={name: re.sub(r"\bfloat\b", "__fp16", text) for name, text in example.files.items()})


def selection_for(kind: str, category: str) -> HeaderSelection:
    """Returns the declarations for a kind of kernel, or a "custom" node, and for the kinds accepted in its place."""
    kinds, for_category = _reading()["kinds"], _reading()["categories"].get(category, {})
    own = "atomic" if kind == "custom" else kind
    parts: list[HeaderSelection] = [
        kinds[own],
        for_category.get(own, {}),
        kinds["atomic"],
        kinds["geometric"] if kind == "atomic" else {},
    ]
    merged: dict[str, list[str]] = {}
    for part in parts:
        for header, patterns in part.items():
            merged.setdefault(header, []).extend(patterns)
    return merged


def _only_copies(type_: str, operands: Operands) -> bool:
    """Returns whether regions can express an operator: it does no arithmetic, and no index comes with the inputs."""
    indices = [call.inputs[1] for call in operands.calls] if type_.startswith("Gather") else []
    return type_ not in _COMPUTING.split() and all(each.constant for each in indices)


def _parameters(operands: Operands) -> str | None:
    if not operands.table:
        return None
    given = {value for call in operands.calls for value in call.node.attributes.values()}
    unused = (*_UNUSED_TABLES, "Blob") if operands.table == "Extra" else _UNUSED_TABLES
    return stock_schema().as_cpp(operands.table, without=unused, given=given)


@cache
def _reading() -> dict[str, Any]:
    return dict(yaml.safe_load(Path(__file__).with_name("reading.yaml").read_text()))


def _sandbox() -> Sandbox:
    return build_sandbox(find_toolchain())
