"""Evidence beyond the verdict, which takes further builds and so is gathered only on request."""

from mkb.compiler.remarks import Remark
from mkb.frozen import Frozen
from mkb.graphs.summary import NodeSummary
from mkb.judge.crash import Crash


class Findings(Frozen):
    remarks: tuple[Remark, ...] = ()  # For a correct kernel.
    crash: Crash | None = None  # For a kernel that ran and failed, if a sanitizer finds why.
    mnn_nodes: tuple[NodeSummary, ...] = ()  # What the converter made of the task.
