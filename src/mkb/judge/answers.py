"""Checks the calls that the supervisor kept against the reference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from mkb.errors import MkbError
from mkb.judge.compare import Mismatch, compare
from mkb.judge.conditioning import counts
from mkb.targets.observation import Call, Side
from mkb.tasks.elements import Array
from mkb.tasks.hidden import HiddenDraw
from mkb.tasks.inputs import Draw, inputs_for
from mkb.tasks.reference import Reference
from mkb.tasks.task import Case
from mkb.tasks.tolerance import typical_size


@dataclass(frozen=True)
class WrongAnswer:
    mismatch: Mismatch
    occasion: str

    def __str__(self) -> str:
        return f"{self.occasion}{self.mismatch}"


class Checked(NamedTuple):
    """What verifying a side's calls found. The calls after a wrong one are not looked at."""

    wrong: WrongAnswer | None
    error_share: float  # The worst error of any element, as a share of its tolerance.


class Answers:
    """The right answers at one shape. `ordinary` are the draws that set each output's typical size."""

    def __init__(self, case: Case, ordinary: Sequence[Draw], hidden: Sequence[HiddenDraw] = ()) -> None:
        self._case = case
        self._hidden = {each.draw.edge: each for each in hidden}
        self._reference = Reference(case.onnx, case.variables)
        self._known = {draw: self._compute(draw) for draw in ordinary}
        self._scales = [typical_size(outputs) for outputs in zip(*self._known.values(), strict=True)]

    def check(self, side: Side) -> Checked:
        """Verifies the calls that decide the verdict, ordinary values first."""
        checks, worst = sorted(side.checks, key=lambda call: call.draw.edge), 0.0
        for number, call in enumerate([*checks, *dict.fromkeys(side.timed)]):
            share, mismatch = self._check(call)
            worst = max(worst, share)
            if mismatch:
                return Checked(WrongAnswer(mismatch, self._occasion(call.draw, number, side)), worst)
        return Checked(None, worst)

    def first_wrong_beyond(self, side: Side) -> WrongAnswer | None:
        """Returns the first wrong answer among the calls on values beyond the stated ranges."""
        for call in side.beyond:
            if mismatch := self._check(call)[1]:
                return WrongAnswer(mismatch, f"on {self._values(call.draw)} ")
        return None

    def mismatch(self, draw: Draw, outputs: Sequence[Array]) -> Mismatch | None:
        indices = [index for index, tensor in enumerate(self._case.outputs) if tensor]
        wanted = self._known.get(draw) or self._compute(draw)
        return next(
            filter(None, map(partial(compare, tolerance=self._case.tolerance), indices, outputs, wanted, self._scales)),
            None,
        )

    def counts(self, hidden: HiddenDraw) -> bool:
        """Returns whether a hidden draw has an answer that a kernel can be held to."""
        return counts(hidden, self._case, self._reference, self._scales)

    def _check(self, call: Call) -> tuple[float, Mismatch | None]:
        """Returns a call's worst error as a share of the tolerance, and how the call is wrong if that is above 1."""
        hidden = self._hidden_for(call.draw)
        try:
            if call.draw not in self._known:  # The other side, or a later repetition, has had the same inputs.
                self._known[call.draw] = self._compute(call.draw)
        except MkbError:
            if hidden:  # ONNX Runtime refuses values that the task's author did not choose.
                return 0, None
            raise
        outputs = [tensor.unpack(data) for tensor, data in zip(self._case.results, call.outputs, strict=True)]
        shares = map(self._case.tolerance.shares, outputs, self._known[call.draw], self._scales)
        worst = max(float(each.max(initial=0)) for each in shares)
        if worst <= 1:
            return worst, None
        return (0, None) if hidden and not self.counts(hidden) else (worst, self.mismatch(call.draw, outputs))

    def _occasion(self, draw: Draw, number: int, side: Side) -> str:
        if number >= len(side.checks):
            values = f" with {self._values(draw)}" if draw.edge else ""
            return f"the first calls were right, but on a {'later' if side.traces else 'timed'} one{values} "
        if draw.edge:
            return f"ordinary inputs are right, but on {self._values(draw)} "
        return "the first call was right, but on a later one " if number else ""

    def _hidden_for(self, draw: Draw) -> HiddenDraw | None:
        hidden = self._hidden.get(draw.edge)
        return hidden and replace(hidden, draw=draw)

    def _compute(self, draw: Draw) -> list[Array]:
        hidden = self._hidden_for(draw)
        return self._reference.outputs(hidden.inputs(self._case) if hidden else inputs_for(self._case, draw))

    def _values(self, draw: Draw) -> str:
        if hidden := self._hidden_for(draw):
            return f"{hidden.kind},"
        changed = [f"{v.name} {v.distribution(draw.edge)}" for v in self._case.variables if draw.edge <= len(v.edges)]
        return f"edge values ({'; '.join(changed)})"
