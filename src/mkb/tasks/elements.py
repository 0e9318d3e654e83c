"""The types of element that a task's tensors can have. All that depends on the type is in this one table."""

from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np
import numpy.typing as npt

from mkb.errors import MkbError

DType = Literal["float32", "int32", "int64", "bool"]
Array = npt.NDArray[np.float32] | npt.NDArray[np.int32]


@dataclass(frozen=True)
class ElementType:
    name: DType  # As numpy and task files call it.
    onnx_type: int  # As TensorProto numbers it.
    onnx_name: str  # As an operator's schema spells it.
    storage: type[np.float32 | np.int32]  # The type that a kernel sees, which is the type that MNN stores.
    cpp_type: str
    kernel_type: int  # As mkb::DType numbers it.
    limits: tuple[float, float]  # The range of values that a task may state.
    usual_range: tuple[float, float]  # The range that is used where a task states none.
    # What fills each four bytes of an output before a call: a NaN that no arithmetic makes.
    unwritten: int = 0x7FDEAD00

    @property
    def bytes(self) -> int:
        return np.dtype(self.storage).itemsize

    @property
    def is_float(self) -> bool:
        return np.dtype(self.storage).kind == "f"


_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_INT32 = (-(2**31), 2**31 - 1)

ELEMENT_TYPES: dict[DType, ElementType] = {
    element.name: element
    for element in (
        ElementType("float32", 1, "float", np.float32, "float", 0, (-_LARGEST_FLOAT, _LARGEST_FLOAT), (-2, 2)),
        ElementType("int32", 6, "int32", np.int32, "int32_t", 1, _INT32, (-100, 100)),
        ElementType("int64", 7, "int64", np.int32, "int32_t", 1, _INT32, (-100, 100)),
        ElementType("bool", 9, "bool", np.int32, "int32_t", 2, (0, 1), (0, 1)),
    )
}
BY_ONNX_TYPE = {element.onnx_type: element for element in ELEMENT_TYPES.values()}


def element_of(array: npt.NDArray[Any]) -> ElementType:
    for element in ELEMENT_TYPES.values():
        if array.dtype == element.name:
            return element
    raise MkbError("bad_task", f"a task can hold only {', '.join(ELEMENT_TYPES)} tensors, and not {array.dtype}")


def stored(array: npt.NDArray[Any]) -> Array:
    """Returns an array in the type that a kernel sees. Integers that do not fit are saturated."""
    element = element_of(array)
    if array.dtype == element.storage:
        return array
    return cast(
        Array, np.asarray(np.clip(array, *element.limits) if array.dtype.kind == "i" else array, element.storage)
    )


def left_unwritten(array: Array) -> npt.NDArray[np.bool_]:
    """Returns which elements of an output still hold what they were filled with."""
    bits = np.dtype(f"u{array.itemsize}")
    return np.asarray(array.view(bits) == np.array([element_of(array).unwritten], np.uint32).view(bits)[0])
