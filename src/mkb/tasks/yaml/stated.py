"""Reads the shape and the data that a task file states for an input."""

from typing import Any

import numpy as np
import numpy.typing as npt

from mkb.errors import MkbError
from mkb.tasks.elements import DType
from mkb.tasks.task import Tensor
from mkb.tasks.yaml.task_file import InputEntry, number


def stated_tensor(name: str, dtype: DType, entry: InputEntry) -> Tensor:
    if entry.shape is not None:
        return Tensor(name=name, dtype=dtype, shape=entry.shape)
    if entry.data is None:
        raise MkbError("bad_task", f"{name} needs a `shape`, like [1, 3, 224, 224], or `data`")
    return Tensor(name=name, dtype=dtype, shape=np.array(entry.data, object).shape)


def stated_data(tensor: Tensor, data: object) -> npt.NDArray[Any]:
    convert = float if tensor.is_float else int
    try:
        items = [convert(str(number(item))) for item in np.array(data, object).ravel()]
        array = np.array(items, tensor.dtype if tensor.element.per_byte == 1 else tensor.storage)
        if tensor.element.per_byte > 1 and not np.array_equal(array, np.clip(array, *tensor.element.limits)):
            raise OverflowError
    except (TypeError, ValueError, OverflowError):
        raise MkbError(
            "bad_task", f"the data of {tensor.name} must be {tensor.dtype} values, in lists of equal length"
        ) from None
    if array.size != tensor.size:
        raise MkbError(
            "bad_task", f"{tensor.name} has {array.size} values, and its shape needs {tensor.size}; drop `shape`"
        )
    return array.reshape(tensor.shape)
