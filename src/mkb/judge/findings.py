"""Evidence beyond the verdict, which takes further builds and so is gathered only on request."""

from typing import Literal, Self

from mkb.compiler.remarks import Remark
from mkb.frozen import Frozen
from mkb.graphs.summary import NodeSummary
from mkb.judge.crash import Crash
from mkb.judge.evaluation import Evaluation
from mkb.targets.loops.hot_loop import HotLoop


class Place(Frozen):
    """A part of a kernel, with its share of the kernel's time.

    A `command` is one of the session's, in the mnn form. A `function` has the time of all that is inlined in it. A
    `line` has its own time, with that of the library functions that it calls. `outside` is code that the kernel did not
    bring, such as expf, memcpy or MNN's own.
    """

    kind: Literal["command", "function", "line", "outside"]
    name: str  # For a line, its function's.
    share: float
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        what = f"{self.file}:{self.line}, in {self.name}" if self.kind == "line" else self.name
        return f"{self.share:.0%} {what}"


class Findings(Frozen):
    remarks: tuple[Remark, ...] = ()  # For a correct kernel.
    places: tuple[Place, ...] = ()  # For a correct kernel that is timed. Within each kind, the greatest share is first.
    hot_loop: HotLoop | None = None  # For a correct kernel that is timed or simulated.
    profile_problem: str | None = None  # Why a timed kernel has no places.
    crash: Crash | None = None  # For a kernel that ran and failed, if a sanitizer finds why.
    sanitizer_problem: str | None = None  # Why the sanitizer could not look, where it should have been able to.
    mnn_nodes: tuple[NodeSummary, ...] = ()  # What the converter made of the task.

    def with_estimate_of(self, evaluation: Evaluation) -> Self:
        """Returns the findings with the hot loop that a simulator found as it judged the kernel."""
        estimate = evaluation.kernel_estimate
        return self.model_copy(update={"hot_loop": estimate.hot_loop}) if estimate else self
