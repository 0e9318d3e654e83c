"""Matrix products and convolutions for onnx.reference that sum in halves, term by term, as an fp16 kernel does.

numpy's own products sum halves in float32, which would not put the tolerance to the test.
"""

import math
from typing import Any

import numpy as np
from onnx.reference.op_run import OpRun
from onnx.reference.ops import op_conv

from mkb.tasks.elements import Array
from mkb.tasks.half_tolerance import MOST_TERMS


def _product(left: Array, right: Array) -> Array:
    """Multiplies matrices with one rounding for each multiply-add. A sum of more than MOST_TERMS is split."""
    left, right, depth = left.astype(np.float32), right.astype(np.float32), left.shape[-1]
    parts = []
    for first in range(0, depth, MOST_TERMS):
        total = np.zeros(1, np.float16)
        for k in range(first, min(first + MOST_TERMS, depth)):
            total = (total + left[..., k : k + 1] * right[..., k : k + 1, :]).astype(np.float16)
        parts.append(total)
    return np.asarray(sum(parts), np.float16)


class MatMul(OpRun):
    def _run(self, a: Array, b: Array) -> tuple[Array]:
        return (_product(a, b) if min(a.ndim, b.ndim) > 1 and a.dtype == np.float16 else a @ b,)


class Gemm(OpRun):
    def _run(self, a: Array, b: Array, c: Array | None = None, **given: Any) -> tuple[Array]:
        product = _product(a.T if given["transA"] else a, b.T if given["transB"] else b) * np.float16(given["alpha"])
        return (product if c is None else product + c * np.float16(given["beta"]),)


class Conv(op_conv.Conv):
    def _run(self, x: Array, w: Array, b: Array | None = None, **given: Any) -> tuple[Array]:  # type: ignore[override]
        groups, depth = given["group"], math.prod(w.shape[1:])
        # A convolution whose filters each pick one element lays the windows out as columns.
        picking = np.tile(np.eye(depth, dtype=np.float32), (groups, 1)).reshape(-1, *w.shape[1:])
        (columns,) = super()._run(x.astype(np.float32), picking, None, **given)  # type: ignore[no-untyped-call]
        product = _product(w.reshape(groups, -1, depth), columns.reshape(len(x), groups, depth, -1))
        y = product.reshape(len(x), len(w), *columns.shape[2:])
        return (y if b is None else y + b.reshape(-1, *[1] * (y.ndim - 2)),)


ALL = (MatMul, Gemm, Conv)
