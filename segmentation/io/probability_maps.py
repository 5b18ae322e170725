"""Telling whole-numbered probabilities from labels, which their count alone cannot do.

A label fills a region. A probability falls from a structure's core to the background, so most of
its values lie in thin shells, between a higher neighbour and a lower one.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SAMPLE = 20_000  # voxels


def run_starts(flat: NDArray[Any]) -> NDArray[np.bool_]:
    """Where the value changes. A label map has far fewer such places than voxels."""
    starts = np.ones(flat.shape, bool)
    np.not_equal(flat[1:], flat[:-1], out=starts[1:])
    return starts


def shell_count(array: NDArray[Any]) -> int:
    """How many of a 3D array's values lie in shells, or 0 unless most of them are."""
    flat = array.ravel(order="F")
    starts = run_starts(flat)
    step = np.count_nonzero(starts) // _SAMPLE | 1
    places = np.flatnonzero(starts[::step]) * step
    places = places[flat[places] != 0]
    here, between = flat[places], np.zeros(len(places), bool)
    stride = 1
    for index, size in zip(np.unravel_index(places, array.shape, "F"), array.shape, strict=True):
        before = np.where(index > 0, flat.take(places - stride, mode="clip"), 0)
        after = np.where(index < size - 1, flat.take(places + stride, mode="clip"), 0)
        between |= (np.minimum(before, after) < here) & (here < np.maximum(before, after))
        stride *= size
    _, value, voxels = np.unique(here, return_inverse=True, return_counts=True)
    shells = int(np.count_nonzero(2 * np.bincount(value, between) > voxels))
    return shells if 2 * shells > len(voxels) else 0


def are_shares(values: Sequence[int]) -> bool:
    """Whether they rise evenly to 100 or 255, as the mean of a few models' masks does."""
    steps = np.diff([0, *values])
    return len(values) > 1 and values[-1] in (100, 255) and steps.min() > max(2, steps.max() - 2)
