"""Operators that take each element on its own."""

import functools

import torch
import torch.nn.functional as F
from torch import Tensor

Abs = torch.abs
Acos = torch.acos
Acosh = torch.acosh
Add = torch.add
And = torch.logical_and
Asin = torch.asin
Asinh = torch.asinh
Atan = torch.atan
Atanh = torch.atanh
BitwiseAnd = torch.bitwise_and
BitwiseOr = torch.bitwise_or
BitwiseXor = torch.bitwise_xor
Ceil = torch.ceil
Cos = torch.cos
Cosh = torch.cosh
Equal = torch.eq
Erf = torch.erf
Exp = torch.exp
Floor = torch.floor
Greater = torch.gt
GreaterOrEqual = torch.ge
HardSwish = F.hardswish
Identity = torch.clone
Less = torch.lt
LessOrEqual = torch.le
Log = torch.log
Mish = F.mish
Mul = torch.mul
Neg = torch.neg
Not = torch.logical_not
Or = torch.logical_or
Reciprocal = torch.reciprocal
Relu = torch.relu
Round = torch.round
Sigmoid = torch.sigmoid
Sign = torch.sign
Sin = torch.sin
Sinh = torch.sinh
Softplus = F.softplus
Sqrt = torch.sqrt
Sub = torch.sub
Tan = torch.tan
Tanh = torch.tanh
Where = torch.where
Xor = torch.logical_xor


def Div(a: Tensor, b: Tensor) -> Tensor:
    return a / b if a.is_floating_point() else torch.div(a, b, rounding_mode="trunc")


def Mod(a: Tensor, b: Tensor, *, fmod: int = 0) -> Tensor:
    return torch.fmod(a, b) if fmod else torch.remainder(a, b)


def Pow(base: Tensor, exponent: Tensor) -> Tensor:
    return torch.pow(base, exponent).to(base.dtype)


def Min(*inputs: Tensor) -> Tensor:
    return functools.reduce(torch.minimum, inputs)


def Max(*inputs: Tensor) -> Tensor:
    return functools.reduce(torch.maximum, inputs)


def Clip(x: Tensor, low: Tensor | None = None, high: Tensor | None = None) -> Tensor:
    return x if low is None and high is None else torch.clamp(x, low, high)


def Cast(x: Tensor, *, to: int) -> Tensor:
    return x.to({1: torch.float32, 2: torch.uint8, 3: torch.int8, 6: torch.int32, 7: torch.int64, 9: torch.bool}[to])


def PRelu(x: Tensor, slope: Tensor) -> Tensor:
    return torch.where(x < 0, x * slope, x)


def LeakyRelu(x: Tensor, *, alpha: float = 0.01) -> Tensor:
    return F.leaky_relu(x, alpha)


def Elu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return F.elu(x, alpha)


def Celu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return F.celu(x, alpha)


def Gelu(x: Tensor, *, approximate: str = "none") -> Tensor:
    return F.gelu(x, approximate=approximate)


def HardSigmoid(x: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    return torch.clamp(alpha * x + beta, 0, 1)


def Swish(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return x * torch.sigmoid(alpha * x)
