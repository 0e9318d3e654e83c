"""Asks MNN for the shapes of a model's tensors, and the values of some. Like child.py, it has no site packages.

python operands_child.py LIBRARY MODEL OUTPUT CONSTANT...
"""

import importlib.util
import json
import math
import sys
from contextlib import suppress

_MOST_VALUES = 12


def main(library: str, model: str, output: str, *constants: str) -> None:
    spec = importlib.util.spec_from_file_location("_mnncengine", library)
    assert spec
    engine = importlib.util.module_from_spec(spec)
    print("engine loaded", flush=True)
    tensors = {}
    for name, variable in engine._expr.load_as_dict(model).items():
        if variable.shape is None:
            continue
        values = []
        if name in constants and 0 < math.prod(variable.shape) <= _MOST_VALUES:
            with suppress(SystemError, TypeError):  # MNN cannot work out every constant ahead of a session.
                values = [f"{value:.10g}" for value in variable.read_as_tuple()]
        tensors[name] = {
            "dtype": str(variable.dtype).rpartition(".")[2],
            "shape": variable.shape,
            "layout": str(variable.data_format).rpartition(".")[2],
            "values": values,
        }
    with open(output, "w") as file:  # noqa: PTH123
        json.dump(tensors, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
