"""Decides whether a model's outputs are close enough to ONNX Runtime's."""

import math
from dataclasses import dataclass

from mkb.pipeline.models import ModelRun, ModelTiming

_LEAST_COSINE = 0.99


@dataclass(frozen=True)
class Rounding:
    """How much further from ONNX Runtime than the stock model a tuned model may be, through rounding alone."""

    factor: float
    error: float
    angle: float  # 1 minus the cosine similarity, which grows as the square of a small error.
    far_error: float  # Beyond this error, rounding does not explain how far off a model is.
    redraws: bool = False  # Whether rounding alone puts a few elements far off, and every node's result a little.

    @property
    def node_error(self) -> float:
        """The error beyond which a node of a model that is far off counts as wrong."""
        return self.far_error if self.redraws else self.error

    def allowed(self, stock_error: float) -> float:
        return self.factor * stock_error + self.error

    def flaw(self, timing: ModelTiming) -> str | None:
        """Returns what is wrong with the tuned model of a timing, if anything is."""
        stock, tuned = timing.stock, timing.tuned
        if not tuned or tuned.error is None or stock.error is None:
            return f"the model does not run: {(tuned and tuned.problem) or stock.problem}"
        if tuned.error > (allowed := self.allowed(stock.error)):
            return f"the model's outputs are off by {tuned.error:.1e}, and {allowed:.1e} is allowed"
        # One element decides the error, so a stock model that is far off in one place would excuse anything.
        if _angle(tuned) > self.factor**2 * _angle(stock) + self.angle:
            return f"the outputs' cosine similarity is {1 - _angle(tuned):.6f}, against {1 - _angle(stock):.6f} before"
        return None

    def is_far_off(self, run: ModelRun) -> bool:
        return self.is_wrong(run) if self.redraws else (run.error or 0) > self.far_error

    def is_wrong(self, run: ModelRun) -> bool:
        """Returns whether the outputs are far off as a whole, and not only in a few elements."""
        as_a_whole = run.cosine is None or run.error == math.inf or run.cosine < _LEAST_COSINE
        return as_a_whole and (run.error or 0) > self.far_error


FINE = Rounding(factor=1.25, error=1e-3, angle=1e-6, far_error=5e-2)
# At fp16 and in a quantized model, the stock model's own error is rounding, and another order of sums redraws it.
COARSE = Rounding(factor=2, error=1e-2, angle=1e-4, far_error=0.25, redraws=True)


def _angle(run: ModelRun) -> float:
    return 0 if run.cosine is None else 1 - run.cosine
