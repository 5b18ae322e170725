"""Boxes around masks. A lesion fills little of its image, so work starts by cropping to it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Box = tuple[slice, ...]

EMPTY: Box = (slice(0, 0),) * 3


def memory_order(array: NDArray[Any]) -> list[int]:
    """The axes from slowest to fastest; transposed to these, an array is read straight through."""
    return sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))


def bounding_box(array: NDArray[Any]) -> Box:
    """The tightest box around what is not 0 in a 3D array, or EMPTY."""
    order = memory_order(array)
    # The maximum of the bits takes a third of the time that `any` does, on all but booleans.
    stored = array.transpose(order).view(f"u{array.itemsize}")
    planes = _extent(stored.max(axis=(1, 2), initial=0))
    shadow = stored[planes].max(axis=0, initial=0)
    box = (planes, _extent(shadow.any(axis=1)), _extent(shadow.any(axis=0)))
    return tuple(box[order.index(axis)] for axis in range(3))


def enclosing(boxes: Iterable[Box]) -> Box:
    filled = [box for box in boxes if box != EMPTY] or [EMPTY]
    return tuple(
        slice(min(side.start for side in sides), max(side.stop for side in sides))
        for sides in zip(*filled, strict=True)
    )


def _extent(filled: Mask | np.bool_) -> slice:
    where = np.flatnonzero(filled)
    return slice(int(where[0]), int(where[-1]) + 1) if where.size else slice(0, 0)
