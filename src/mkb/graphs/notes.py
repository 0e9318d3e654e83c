"""The facts that a task adds to its ONNX graph, which are kept in the model's metadata."""

import json
import math
from collections.abc import Mapping
from typing import Annotated, Self

import onnx
from pydantic import Field, ValidationError

from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.tasks.cases import Values
from mkb.tasks.task import Distribution, Task, Tensor
from mkb.tasks.values import checked
from mkb.tasks.yaml.task_file import TASK_ID

KEY = "mkb.task"
FORMAT = 1

_MAX_BYTES = 1 << 20


class Notes(Frozen):
    format: int = FORMAT
    id: Annotated[str, Field(pattern=f"^{TASK_ID.pattern}$")] | None = None
    category: Annotated[str, Field(max_length=80)] | None = None
    about: str = ""
    # For each input, its ordinary values and then its edge values.
    values: Mapping[str, Annotated[tuple[Distribution, ...], Field(min_length=1, max_length=9)]] = {}

    @classmethod
    def of(cls, task: Task) -> Self:
        values = {variable.name: (variable.ordinary, *variable.edges) for variable in task.case.variables}
        return cls(id=task.id, category=task.category, about=task.about, values=values)

    @classmethod
    def read(cls, model: onnx.ModelProto) -> Self:
        text = next((entry.value for entry in model.metadata_props if entry.key == KEY), "{}")
        try:
            if len(text) > _MAX_BYTES:
                raise ValueError("it is too long")
            data = json.loads(text)
            if isinstance(data, dict) and (found := data.get("format", FORMAT)) != FORMAT:
                raise MkbError(
                    "bad_task", f"it is a task of format {found}, and this release reads {FORMAT}; upgrade mkb"
                )
            return cls.model_validate(data)
        except ValueError as error:
            first = error.errors()[0] if isinstance(error, ValidationError) else None
            problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}" if first else str(error)
            raise _damaged(problem) from None

    def write(self, model: onnx.ModelProto) -> None:
        model.metadata_props.add(key=KEY, value=self.model_dump_json())

    def values_of(self, tensor: Tensor) -> Values:
        """Returns an input's ordinary and edge values, or an empty tuple if the notes give none."""
        return tuple(_sound(tensor, each) for each in self.values.get(tensor.name, ()))


def _sound(tensor: Tensor, values: Distribution) -> Distribution:
    in_order = -math.inf < values.low <= values.high < math.inf
    if not (in_order and (values.step is None or values.step > 0) and 0 <= values.share <= 1):
        raise _damaged(f"'{tensor.name}' needs a finite range, a step above 0 and a share from 0 to 1")
    return checked(tensor, values)


def _damaged(problem: str) -> MkbError:
    return MkbError("bad_task", f"its metadata '{KEY}' is damaged ({problem}); correct it, or import the model again")
