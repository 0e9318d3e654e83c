"""Makes more inputs for a whole model out of one set. They are as lifelike as that set, which random values are not."""

from collections.abc import Iterator, Mapping

import numpy as np

from mkb.graphs.feeds import AnyArray, open_axes
from mkb.graphs.network import Network

Arrays = Mapping[str, AnyArray]

_FEW_VALUES = 4  # An input with no more is a mask, a length or a setting.
_LONG = 8  # A shorter axis is left as it is.


def variations(network: Network, arrays: Arrays) -> Iterator[Arrays]:
    """Yields the inputs with their values moved, and then at other shapes if the model has any. Either may not run."""
    moved = {name: _moved(array) for name, array in arrays.items()}
    if any(moved[name] is not array for name, array in arrays.items()):
        yield moved
    axes = {value.name: open_axes(value) for value in network.inputs if value.name in arrays}
    if lengths := [size for name in axes for axis in axes[name] if (size := arrays[name].shape[axis]) >= _LONG]:
        # Taking the same number off every length keeps a mask as long as a cache and its new tokens together.
        yield {name: _shortened(array, axes[name], min(lengths) // 2) for name, array in arrays.items()}
    elif any(0 in each for each in axes.values()):
        yield {
            name: np.concatenate([array, moved[name]]) if 0 in axes[name] else array for name, array in arrays.items()
        }


def _moved(array: AnyArray) -> AnyArray:
    if np.unique(array).size <= _FEW_VALUES:
        return array
    axis = int(np.argmax(array.shape))
    return np.roll(array, max(array.shape[axis] // 3, 1), axis)


def _shortened(array: AnyArray, axes: list[int], cut: int) -> AnyArray:
    kept = (size - cut if axis in axes and size >= _LONG else size for axis, size in enumerate(array.shape))
    return np.array(array[tuple(map(slice, kept))])
