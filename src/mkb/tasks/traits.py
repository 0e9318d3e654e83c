"""Lists the values that each operator can be given, beyond a task's own, and still have one right answer."""

import math
from dataclasses import dataclass, replace

from mkb.tasks.task import Case


@dataclass(frozen=True)
class Traits:
    """The values that an operator can take. The defaults are cautious, for a graph or an unlisted operator."""

    # Whether an answer rounds many times, as a sum does. Ties, narrow clusters and sorted values would then make the
    # errors add up, so that the order of summation decided the verdict.
    accumulates: bool = True
    # The positions of the inputs that hold data, or None for all. The others are indices, coordinates or parameters,
    # which keep their range and their step.
    data: tuple[int, ...] | None = None
    keeps_step: bool = True  # Whether data keep their step too, which may keep them clear of a jump or a pole.
    reach: float = 1e30  # The greatest magnitude of data, where nothing accumulates.
    least_outlier: float = 0  # The least magnitude of a value beyond the range, where rounding accumulates.
    outliers: bool = True  # Whether the tolerance still holds with a few values beyond the range.
    keeps_sign: bool = False  # Whether data that are stated to be positive must stay so.
    any_integer: bool = False  # Whether no integer among the data can overflow.
    divisor: int | None = None  # The position of an input in which the integers 0 and -1 can trap.
    non_finite: tuple[float, ...] = ()  # Values for which ONNX defines the answer, and ONNX Runtime gives it.


_INFINITIES = (math.inf, -math.inf)
_ANY = (*_INFINITIES, math.nan)

_EXACT = Traits(accumulates=False, keeps_step=False, any_integer=True, non_finite=_ANY)
_ORDERING = replace(_EXACT, non_finite=_INFINITIES)  # ONNX does not say where NaN stands in an order.
_ARITHMETIC = replace(_EXACT, reach=1e15, any_integer=False)
_SUM = Traits(data=(0,), keeps_step=False, non_finite=_ANY)
_FINITE_SUM = replace(_SUM, non_finite=())
# What rounding an input to eight bits may cost follows from its stated range. A requantized output saturates.
_QUANTIZED = Traits(outliers=False, any_integer=True)

_GROUPS = {
    "Concat Equal Greater GreaterOrEqual Less LessOrEqual And Or Xor Not BitwiseAnd BitwiseOr BitwiseXor BitwiseNot "
    "IsInf IsNaN Abs Neg Ceil Floor Round Reciprocal Sqrt Exp Log Erf Sigmoid Softplus "
    "Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh": _EXACT,
    "DepthToSpace SpaceToDepth Expand Flatten Gather GatherElements GatherND Identity Pad Reshape Slice Split Squeeze "
    "Tile Transpose Trilu Unsqueeze": replace(_EXACT, data=(0,)),
    "ScatterElements": replace(_EXACT, data=(0, 2)),
    "Where": replace(_EXACT, data=(1, 2)),
    "OneHot": replace(_EXACT, data=(2,), non_finite=()),
    "Cast": replace(_EXACT, reach=1e9, non_finite=()),
    "Max Min Sign Relu Elu HardSigmoid": _ORDERING,
    "ArgMax ArgMin Clip ReduceMax ReduceMin TopK": replace(_ORDERING, data=(0,)),
    # ONNX Runtime's pooling starts from the least finite float, and the formulas of the others multiply by zero.
    "MaxPool GlobalMaxPool Celu HardSwish": replace(_EXACT, non_finite=(math.inf,)),
    "Add Sub Mul": _ARITHMETIC,
    "Div": replace(_ARITHMETIC, any_integer=True, divisor=1),
    "Mod": replace(_ARITHMETIC, any_integer=True, divisor=1, non_finite=()),
    "Pow": replace(_ARITHMETIC, data=(0,), reach=1e3, keeps_sign=True, non_finite=()),
    "LeakyRelu PRelu": replace(_ARITHMETIC, non_finite=(math.inf,)),
    "BatchNormalization": replace(_ARITHMETIC, data=(0,)),
    "AveragePool": replace(_SUM, non_finite=_INFINITIES),  # onnx.reference takes a NaN for padding.
    "GlobalAveragePool Conv ConvTranspose CumSum ReduceL1 ReduceL2 ReduceMean ReduceSum": _SUM,
    "Gemm MatMul": replace(_SUM, data=(0, 1)),
    "Einsum": replace(_SUM, data=None, non_finite=(math.nan,)),  # Factoring a sum changes which infinities meet.
    "GroupNormalization InstanceNormalization LayerNormalization RMSNormalization ReduceProd": replace(
        _SUM, non_finite=(math.nan,)
    ),
    "Gelu Mish Swish": replace(_EXACT, reach=1e9, non_finite=(math.nan,)),
    # An outlier that only nearly swamps its row would leave the other terms to be rounded away one by one.
    "Softmax LogSoftmax ReduceLogSumExp": replace(_SUM, least_outlier=150, non_finite=(-math.inf,)),
    "Det GridSample LSTM GRU RNN RoiAlign STFT": _FINITE_SUM,
}
_TRAITS = {operator: traits for operators, traits in _GROUPS.items() for operator in operators.split()}


def traits_of(operator: str, case: Case) -> Traits:
    """Returns what the case's operator can take, given its attributes and outputs."""
    if case.is_quantized:
        return _QUANTIZED
    if case.nodes:
        return Traits()
    if operator == "ScatterElements" and case.attributes.get("reduction", "none") != "none":
        return replace(_FINITE_SUM, data=(0, 2))
    # ONNX does not say which of a window's equal values MaxPool's indices name. Training takes means.
    if operator in ("MaxPool", "BatchNormalization") and len(case.results) > 1:
        return _FINITE_SUM
    return _TRAITS.get(operator, Traits())
