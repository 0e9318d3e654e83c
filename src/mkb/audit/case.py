"""Judges answers that no kernel computed, by the judge's own rules for a case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from mkb.judge.compare import Mismatch, compare, wrong_elements
from mkb.judge.conditioning import counts
from mkb.tasks.elements import Array
from mkb.tasks.hidden import HiddenDraw
from mkb.tasks.inputs import Draw, inputs_for, keys
from mkb.tasks.reference import Reference
from mkb.tasks.task import Case
from mkb.tasks.tolerance import typical_size

# Fewer ordinary draws than an evaluation verifies, so an evaluation catches whatever these draws catch.
_ORDINARY = 3


@dataclass(frozen=True)
class Example:
    """One draw's inputs, and ONNX Runtime's answer to them."""

    values: str  # The kind of input values, in words.
    inputs: Mapping[str, Array]
    answer: Sequence[Array]


class AuditedCase:
    def __init__(self, case: Case, hidden: Sequence[Sequence[HiddenDraw]] = ()) -> None:
        """Computes the case's ordinary examples. `hidden` has the hidden draws of several seeds."""
        self.case, self.hidden = case, hidden
        self.reference = Reference(case.onnx, case.variables)
        self.ordinary = [self.example(draw) for draw in draws(0, _ORDINARY)]
        self._scales = [typical_size(outputs) for outputs in zip(*(e.answer for e in self.ordinary), strict=True)]

    def example(self, draw: Draw | HiddenDraw) -> Example:
        if isinstance(draw, HiddenDraw):
            values, inputs = draw.kind, draw.inputs(self.case)
        else:
            values, inputs = f"edge values {draw.edge}" if draw.edge else "ordinary inputs", inputs_for(self.case, draw)
        return Example(values, inputs, self.reference.outputs(inputs))

    def counts(self, draw: Draw | HiddenDraw) -> bool:
        """Returns whether the judge would hold a kernel to a draw."""
        return isinstance(draw, Draw) or counts(draw, self.case, self.reference, self._scales)

    def accepts(self, example: Example, output: int, got: Array) -> bool:
        want = example.answer[output]
        return (
            got.shape == want.shape and not wrong_elements(got, want, self._scales[output], self.case.tolerance).any()
        )

    def mismatch(self, example: Example, outputs: Sequence[Array]) -> Mismatch | None:
        return next(
            filter(
                None,
                map(
                    partial(compare, tolerance=self.case.tolerance),
                    range(len(outputs)),
                    outputs,
                    example.answer,
                    self._scales,
                ),
            ),
            None,
        )


def draws(edge: int, count: int) -> list[Draw]:
    """Returns draws for one set of values. They are the same on every run, so that an audit can be repeated."""
    return [Draw(key, edge) for key in keys("audit", f"edge {edge}", count)]
