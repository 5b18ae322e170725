"""A mask as runs along its rows. An organ has a hundred times fewer runs than voxels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from segmentation.box_mask import BoxMask
from segmentation.metrics.nearest import points_at

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Runs:
    """`starts` and `stops` rise, and count voxels through a frame of `shape`, last axis fastest.

    The frame is the grid with a spare row and column, so that no run touches the next row's.
    """

    starts: Indices
    stops: Indices
    shape: tuple[int, ...]

    @property
    def lengths(self) -> Indices:
        return self.stops - self.starts

    def meeting(self, starts: Indices, stops: Indices) -> tuple[Indices, Indices]:
        """Each pair of one of these spans and one of the runs that share a voxel, by number."""
        first = np.searchsorted(self.stops, starts, "right")
        counts = np.searchsorted(self.starts, stops, "left") - first
        spans = np.repeat(np.arange(counts.size), counts)
        return spans, np.arange(spans.size) + (first - counts.cumsum() + counts)[spans]


def runs_of(mask: BoxMask) -> Runs:
    planes, rows, columns = mask.inside.T.shape
    flat = np.zeros(1 + planes * rows * (columns + 1), bool)
    flat[1:].reshape(planes, rows, columns + 1)[..., :-1] = mask.inside.T
    changes = points_at(np.flatnonzero(flat[1:] != flat[:-1]), (planes, rows, columns + 1))
    changes += [[at] for at in mask.start[::-1]]
    shape = (mask.grid.shape[2], mask.grid.shape[1] + 1, mask.grid.shape[0] + 1)
    places = (changes[0] * shape[1] + changes[1]) * shape[2] + changes[2]
    return Runs(places[::2].copy(), places[1::2].copy(), shape)
