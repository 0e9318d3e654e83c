"""The types of element that a task's tensors can have. All that depends on the type is in this one table."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from mkb.errors import MkbError

DType = Literal["float32", "int32", "int64", "bool", "int8", "uint8", "int4"]
# A graph holds no halves. At fp16, its float32 tensors are stored as halves, and the reference still uses float32.
StoredDType = Literal[DType, "float16"]
Array = npt.NDArray[Any]


@dataclass(frozen=True)
class ElementType:
    name: StoredDType  # As numpy and task files call it.
    onnx_type: int  # As TensorProto numbers it.
    onnx_name: str  # As an operator's schema spells it.
    storage: type[np.number[Any]]  # The type that a kernel sees, which is the type that MNN stores.
    cpp_type: str
    kernel_type: int  # As mkb::DType numbers it.
    limits: tuple[float, float]  # The range of values that a task may state.
    usual_range: tuple[float, float]  # The range that is used where a task states none.
    # What fills each four bytes of an output before a call. For floats, it is a NaN that no arithmetic makes.
    unwritten: int = 0x7FDEAD00
    per_byte: int = 1  # With 2, an even element is in a byte's low half, and the next in its high half, as in ONNX.

    @property
    def bytes(self) -> int:
        return np.dtype(self.storage).itemsize

    @property
    def is_float(self) -> bool:
        return np.dtype(self.storage).kind == "f"

    @property
    def drawn_as(self) -> type[np.float32 | np.int32]:
        """The type in which values are drawn, before they are rounded to `storage`."""
        return np.float32 if self.is_float else np.int32

    @property
    def in_graph(self) -> DType:
        """The type that the task's ONNX graph has for these elements."""
        return "float32" if self.name == "float16" else self.name


_LARGEST_FLOAT = float(np.finfo(np.float32).max)
LARGEST_HALF = float(np.finfo(np.float16).max)
_INT32 = (-(2**31), 2**31 - 1)

ELEMENT_TYPES: dict[DType, ElementType] = {
    element.in_graph: element
    for element in (
        ElementType("float32", 1, "float", np.float32, "float", 0, (-_LARGEST_FLOAT, _LARGEST_FLOAT), (-2, 2)),
        ElementType("int32", 6, "int32", np.int32, "int32_t", 1, _INT32, (-100, 100)),
        ElementType("int64", 7, "int64", np.int32, "int32_t", 1, _INT32, (-100, 100)),
        ElementType("bool", 9, "bool", np.int32, "int32_t", 2, (0, 1), (0, 1)),
        ElementType("int8", 3, "int8", np.int8, "int8_t", 4, (-128, 127), (-128, 127), 0xA5A5A5A5),
        ElementType("uint8", 2, "uint8", np.uint8, "uint8_t", 5, (0, 255), (0, 255), 0xA5A5A5A5),
        ElementType("int4", 22, "int4", np.int8, "uint8_t", 6, (-8, 7), (-8, 7), per_byte=2),  # Only for constants.
    )
}
HALF = ElementType(
    "float16", 10, "float16", np.float16, "mkb::Half", 3, (-LARGEST_HALF, LARGEST_HALF), (-2, 2), 0x7DAD7DAD
)
BY_ONNX_TYPE = {element.onnx_type: element for element in ELEMENT_TYPES.values()}


def element_named(name: StoredDType) -> ElementType:
    return HALF if name == "float16" else ELEMENT_TYPES[name]


def element_of(array: npt.NDArray[Any]) -> ElementType:
    for element in (*ELEMENT_TYPES.values(), HALF):
        if array.dtype == element.name:
            return element
    raise MkbError("bad_task", f"a task can hold only {', '.join(ELEMENT_TYPES)} tensors, and not {array.dtype}")


def stored(array: npt.NDArray[Any]) -> Array:
    """Returns an array in the type that a kernel sees. Integers that do not fit are saturated."""
    element = element_of(array)
    if array.dtype == element.storage:
        return array
    return np.asarray(np.clip(array, *element.limits) if array.dtype.kind == "i" else array, element.storage)


def left_unwritten(array: Array) -> npt.NDArray[np.bool_]:
    """Returns which elements of an output still hold what they were filled with.

    A byte has no value to spare for the mark, so bytes count only if they all hold it.
    """
    bits = np.dtype(f"u{array.itemsize}")
    marked = np.asarray(array.view(bits) == np.array([element_of(array).unwritten], np.uint32).view(bits)[0])
    return marked if array.itemsize > 1 else np.full_like(marked, marked.all())
