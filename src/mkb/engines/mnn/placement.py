"""Finds where a kernel of the mnn form goes in a task's converted graph, and so what kind of kernel fits."""

from collections.abc import Collection, Sequence
from typing import Literal

from mkb.engines.mnn.convert import convert, dump_json
from mkb.engines.mnn.nodes import mnn_nodes
from mkb.frozen import Frozen
from mkb.graphs.summary import NodeSummary
from mkb.system.sandbox import Sandbox
from mkb.tasks.task import Task

CUSTOM = "Extra"  # The type of a node that the converter keeps without knowing it.

# The types that MNN runs by a geometry computer alone. The others have an Execution.
GEOMETRIC = frozenset(
    """BatchMatMul BatchToSpaceND BroadcastTo CastLike Col2Im Concat CosineSimilarity Crop CumProd CumSum DepthToSpace
    ELU ExpandDims EyeLike Fill Flatten Gather GatherElements GatherND GatherV2 Identity Im2Col LRN LSTM Normalize Pack
    Padding Permute Pooling3D RNN Reshape Reverse ReverseSequence ScatterElements ScatterNd Selu Sigmoid Slice SliceTf
    SpaceToBatchND SpaceToDepth Squeeze StridedSlice TanH Threshold Tile Transpose Unpack Unsqueeze""".split()  # noqa: SIM905
)
_OF_SHAPES = ("Shape", "Rank", "Size")
_OF_LAYOUT = ("ConvertTensor", "Reshape", "Squeeze", "Unsqueeze")
# MNN's operators that do the work of an ONNX operator. The converter surrounds them with other operators, but a
# transform could only call them.
_COUNTERPARTS = {
    "Conv": ("Convolution", "ConvolutionDepthwise"),
    "ConvTranspose": ("Deconvolution", "DeconvolutionDepthwise"),
    "Gather": ("GatherV2",),
    "GRU": ("RNNSequenceGRU",),
    "LSTM": ("LSTM",),
    "RNN": ("RNN",),
}
# The field that tells apart the operators of one type, and its default, which the converter's dump leaves out.
_OPERATIONS = {"UnaryOp": ("opType", "ABS"), "BinaryOp": ("opType", "ADD"), "Reduction": ("operation", "SUM")}


class Placement(Frozen):
    kind: Literal["atomic", "geometric", "composite"]
    replaces: str  # A type of MNN's operators.
    operation: str | None = None  # The operation within that type, where the type has several.
    onnx_operator: str  # The name that a transform registers under.
    graph: tuple[NodeSummary, ...] = ()  # What MNN's converter makes of the task.

    @property
    def custom(self) -> bool:
        """Whether the kernel is given the ONNX node itself, as MNN has no single operator for the node."""
        return self.replaces == CUSTOM

    @property
    def stock_operator(self) -> str | None:
        return None if self.custom else " ".join(filter(None, (self.replaces, self.operation)))

    def __str__(self) -> str:
        if self.kind == "composite":
            return f'composite, a transform of "{self.onnx_operator}" into other operators'
        if self.custom:
            return f"atomic, a custom node (OpType_{CUSTOM}), as MNN has no such operator"
        return f"{self.kind}, in the place of OpType_{self.replaces}" + (
            f" ({self.operation})" if self.operation else ""
        )


def place(task: Task, sandbox: Sandbox) -> Placement:
    model = convert(task, sandbox).model
    dump = model and dump_json(model, sandbox)
    return placement_in(mnn_nodes(dump, most=None) if dump else (), task)


def placement_in(graph: Sequence[NodeSummary], task: Task) -> Placement:
    """Returns where a task's kernel goes in `graph`, which is empty where the task does not convert."""
    operator = onnx_operator(task)
    custom = Placement(kind="atomic", replaces=CUSTOM, onnx_operator=operator, graph=tuple(graph))
    moving = _moving_values(graph, {variable.name for variable in task.case.variables})
    if not moving or task.case.nodes:
        return custom
    core = [node for node in moving if node.type not in _OF_LAYOUT] or moving
    if len(core) > 1:
        core = [node for node in core if node.type in _COUNTERPARTS.get(operator, ())]
    # A kernel takes every operator of its type, so no operator of that type may do other work.
    if not core or core != [node for node in graph if node.type == core[0].type]:
        return custom.model_copy(update={"kind": "composite"})
    type_ = core[0].type
    return Placement(
        kind="geometric" if type_ in GEOMETRIC else "atomic",
        replaces=type_,
        operation=core[0].attributes.get(*_OPERATIONS[type_]) if type_ in _OPERATIONS else None,
        onnx_operator=operator,
        graph=tuple(graph),
    )


def onnx_operator(task: Task) -> str:
    return "Fused" if task.case.nodes else task.operator


def _moving_values(graph: Sequence[NodeSummary], variables: Collection[str]) -> list[NodeSummary]:
    """Returns the operators that see the inputs' values. The rest work on constants and shapes, once, off the clock."""
    live, moving = set(variables), []
    for node in graph:
        if node.type not in _OF_SHAPES and live.intersection(node.inputs):
            live.update(node.outputs)
            moving.append(node)
    return moving
