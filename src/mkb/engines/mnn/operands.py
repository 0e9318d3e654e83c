"""What the operators that a kernel replaces are given: their tensors as MNN lays them out, and their parameters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from mkb.engines.mnn import wheel
from mkb.engines.mnn.convert import convert, dump_json
from mkb.engines.mnn.placement import Placement
from mkb.errors import Fault
from mkb.frozen import Frozen, digest
from mkb.graphs.summary import NodeSummary
from mkb.system.home import cached
from mkb.system.python import script_command
from mkb.system.sandbox import Limits, Sandbox
from mkb.tasks.task import Task

_CHILD = Path(__file__).with_name("operands_child.py")
_LIMITS = Limits(seconds=120, memory_bytes=8 << 30, file_bytes=1 << 26)
# The child prints this before it reads the model. Otherwise the fault is ours, and must not be cached as the model's.
_STARTED = "engine loaded"
# In the converter's dump, an operator's parameters come before its outputs, and its type right after them.
_TABLE_AND_TYPE = re.compile(
    r'"main_type": "(?!NONE")(\w+)".*?"outputIndexes":[^\]]*\][\s,]*"type": "(\w+)"', re.DOTALL
)


class Inferred(Frozen):
    dtype: str
    shape: tuple[int, ...]
    layout: str
    values: tuple[str, ...]


class Operand(Frozen):
    name: str
    constant: bool  # Whether the tensor is independent of the values of the task's inputs.
    dtype: str = ""
    shape: tuple[int, ...] | None = None  # None where MNN cannot tell before it runs.
    layout: str = ""
    values: tuple[str, ...] = ()

    def __str__(self) -> str:
        values = f" = [{', '.join(self.values)}]" if self.values else ""
        form = "of a shape that is not known yet" if self.shape is None else f"{self.dtype}{list(self.shape)}"
        return ", ".join(
            filter(None, (f"{self.name}: {form}", self.layout, f"constant{values}" if self.constant else ""))
        )


@dataclass(frozen=True)
class OperatorCall:
    node: NodeSummary
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]


@dataclass(frozen=True)
class Operands:
    table: str | None  # The type of the parameters in MNN's schema.
    calls: tuple[OperatorCall, ...]  # Several where the converter splits the task, as it does a grouped convolution.


def operands_of(task: Task, placement: Placement, sandbox: Sandbox) -> Operands:
    model = None if placement.custom else convert(task, sandbox).model
    if not model:
        return Operands("Extra", ())
    tables = {type_: table for table, type_ in _TABLE_AND_TYPE.findall(dump_json(model, sandbox) or "")}
    nodes = [node for node in placement.graph if node.type == placement.replaces]
    live = _live(task, placement.graph)
    found = tensors_in(model, sorted({name for node in nodes for name in node.inputs} - live), sandbox)

    def described(names: Sequence[str]) -> tuple[Operand, ...]:
        return tuple(
            Operand(name=name, constant=name not in live, **(found[name].model_dump() if name in found else {}))
            for name in names
        )

    calls = (OperatorCall(node, described(node.inputs), described(node.outputs)) for node in nodes)
    return Operands(tables.get(placement.replaces), tuple(calls))


def _live(task: Task, graph: Sequence[NodeSummary]) -> set[str]:
    live = {variable.name for variable in task.case.variables}
    for node in graph:
        if node.type not in ("Shape", "Rank", "Size") and live.intersection(node.inputs):
            live.update(node.outputs)
    return live


def tensors_in(model: bytes, constants: Sequence[str], sandbox: Sandbox) -> dict[str, Inferred]:
    """Returns the tensors whose shapes MNN can tell before it runs, with the values of `constants`."""

    def make(folder: Path) -> None:
        (folder / "model").write_bytes(model)
        library = wheel.engine()
        finished = sandbox.run(
            script_command(_CHILD, library, "model", "output", *constants),
            folder=folder,
            limits=_LIMITS,
            readable=[*wheel.readable(library), _CHILD],
            environment={},
        )
        (folder / "model").unlink()
        if finished.timed_out or finished.killed or _STARTED not in finished.log:
            raise Fault(
                "mnn_failed",
                f"MNN did not start, or not end, working out a model's shapes: {finished.log.strip()[-1000:]}",
            )

    output = cached("mnn-operands", digest(wheel.VERSION, _CHILD.read_bytes(), model, *constants), make) / "output"
    return TypeAdapter(dict[str, Inferred]).validate_json(output.read_bytes()) if output.exists() else {}
