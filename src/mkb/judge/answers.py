"""Checks the calls that the supervisor kept against the reference."""

from collections.abc import Sequence
from dataclasses import dataclass

from mkb.judge.compare import Mismatch, compare, typical_size
from mkb.targets.observation import Call, Side
from mkb.tasks.inputs import Draw, inputs_for
from mkb.tasks.reference import Reference
from mkb.tasks.task import Array, Case


@dataclass(frozen=True)
class WrongAnswer:
    mismatch: Mismatch
    occasion: str

    def __str__(self) -> str:
        return f"{self.occasion}{self.mismatch}"


class Answers:
    """The right answers at one shape. `ordinary` are the draws that set each output's typical size."""

    def __init__(self, case: Case, ordinary: Sequence[Draw]) -> None:
        self._case = case
        self._reference = Reference(case.onnx, case.variables)
        self._known = {draw: self._compute(draw) for draw in ordinary}
        self._scales = [typical_size(outputs) for outputs in zip(*self._known.values(), strict=True)]

    def first_wrong(self, side: Side) -> WrongAnswer | None:
        for number, call in enumerate(side.checks):
            if mismatch := self._check(call):
                later = "the first call was right, but on a later one " if number else ""
                return WrongAnswer(mismatch, self._edge_values(call.draw.edge) or later)
        for call in dict.fromkeys(side.timed):
            if mismatch := self._check(call):
                edge = " with edge values" * (call.draw.edge > 0)
                return WrongAnswer(mismatch, f"the first calls were right, but on a timed one{edge} ")
        return None

    def mismatch(self, draw: Draw, outputs: Sequence[Array]) -> Mismatch | None:
        indices = [index for index, tensor in enumerate(self._case.outputs) if tensor]
        wanted = self._known.get(draw) or self._compute(draw)
        return next(filter(None, map(compare, indices, outputs, wanted, self._scales)), None)

    def _check(self, call: Call) -> Mismatch | None:
        if call.draw not in self._known:  # The other side has had the same inputs.
            self._known[call.draw] = self._compute(call.draw)
        return self.mismatch(
            call.draw, [tensor.unpack(data) for tensor, data in zip(self._case.results, call.outputs, strict=True)]
        )

    def _compute(self, draw: Draw) -> list[Array]:
        return self._reference.outputs(inputs_for(self._case, draw))

    def _edge_values(self, edge: int) -> str:
        changed = [f"{v.name} {v.distribution(edge)}" for v in self._case.variables if 0 < edge <= len(v.edges)]
        return f"ordinary inputs are right, but on edge values ({'; '.join(changed)}) " if changed else ""
